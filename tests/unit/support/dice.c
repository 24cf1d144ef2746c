#include "dice.h"

#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

/* How to replay the seed that is running; ready for a signal handler. */
static char replay[64];
static size_t replay_length;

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

static void name_seed(void)
{
    ssize_t written = write(STDERR_FILENO, replay, replay_length);
    (void)written;
}

static void on_crash(int number)
{
    name_seed();
    _Exit(128 + number);
}

int64_t run_seeds(int usual, void (*run)(struct dice *dice))
{
    signal(SIGABRT, on_crash);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(name_seed);
#else
    signal(SIGSEGV, on_crash);
#endif

    int64_t first = setting("BERTH_SEED", 1);
    int64_t count = setting("BERTH_SEEDS", getenv("BERTH_SEED") ? 1 : usual);
    for (int64_t seed = first; seed - first < count; seed++) {
        replay_length = (size_t)snprintf(
            replay, sizeof(replay), "Replay with BERTH_SEED=%lld BERTH_TRACE=1\n", (long long)seed);
        run(&(struct dice){(uint64_t)seed * 0x9e3779b97f4a7c15U});
    }
    replay_length = 0;
    return count;
}

void fail_with_seed(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    name_seed();
    _Exit(1);
}
