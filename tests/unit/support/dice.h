/* Seeded chance, the same on every machine. */
#pragma once

#include "base/macros.h"

struct dice {
    uint64_t state;
};

/* From 0 to `sides` - 1. */
int roll(struct dice *dice, int sides);
bool one_in(struct dice *dice, int sides);

/* Runs seeds 1 to `usual`, or to BERTH_SEEDS; or only BERTH_SEED. Names the seed if one fails. */
void run_seeds(int usual, void (*run)(struct dice *dice));

/* As assert_true, with the seed that replays the failure. */
#define check(condition, ...) ((condition) ? (void)0 : fail_with_seed(__VA_ARGS__))
void fail_with_seed(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
