/* Seeded chance, the same on every machine. */
#pragma once

#include "base/macros.h"

struct dice {
    uint64_t state;
};

/* From 0 to `sides` - 1. */
int roll(struct dice *dice, int sides);
bool one_in(struct dice *dice, int sides);

/* Runs BERTH_SEEDS seeds from BERTH_SEED on: by default `usual` from 1, or only the one named.
 * Returns how many. Names the seed if one fails or crashes. */
int64_t run_seeds(int usual, void (*run)(struct dice *dice));

/* As assert_true, with the seed that replays the failure. */
#define check(condition, ...) ((condition) ? (void)0 : fail_with_seed(__VA_ARGS__))
void fail_with_seed(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
