#include "dice.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static int64_t current_seed;

int roll(struct dice *dice, int sides)
{
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((dice->state >> 33) % (uint64_t)sides);
}

bool one_in(struct dice *dice, int sides)
{
    return roll(dice, sides) == 0;
}

static int64_t setting(const char *name, int64_t usual)
{
    const char *text = getenv(name);
    int64_t value;
    return text && text_to_int(text, &value) ? value : usual;
}

void run_seeds(int usual, void (*run)(struct dice *dice))
{
    int64_t last = setting("BERTH_SEED", setting("BERTH_SEEDS", usual));
    for (current_seed = setting("BERTH_SEED", 1); current_seed <= last; current_seed++)
        run(&(struct dice){(uint64_t)current_seed * 0x9e3779b97f4a7c15U});
}

void fail_with_seed(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nReplay with BERTH_SEED=%lld\n", (long long)current_seed);
    _Exit(1);
}
