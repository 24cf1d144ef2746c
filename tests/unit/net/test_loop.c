#include <unistd.h>

#include "net/clock.h"
#include "net/loop.h"
#include "unit.h"

enum {
    BUSY_MS = 200,
    DELAY_MS = 100,
    COARSE_CLOCK_MS = 10, /* by which libevent's may lag */
};

struct race {
    struct loop *loop;
    struct timer *second;
    struct timer *bystander; /* an idle loop sleeps the whole delay, whenever it counts from */
    int64_t started_ms, fired_ms;
};

static void work_then_start(void *context)
{
    struct race *race = context;
    usleep(BUSY_MS * 1000);
    race->started_ms = clock_steady_ms();
    timer_start(race->second, DELAY_MS);
    timer_start(race->bystander, 0);
}

static void do_nothing(void *context)
{
    (void)context;
}

static void finish(void *context)
{
    struct race *race = context;
    race->fired_ms = clock_steady_ms();
    loop_stop(race->loop);
}

static void test_a_delay_counts_from_the_call_however_long_the_turn_has_been(void **state)
{
    (void)state;
    struct race race = {.loop = loop_new()};
    struct timer *first = timer_new(race.loop, work_then_start, &race);
    race.second = timer_new(race.loop, finish, &race);
    race.bystander = timer_new(race.loop, do_nothing, NULL);
    timer_start(first, 0);
    loop_run(race.loop);
    timer_free(first);
    timer_free(race.second);
    timer_free(race.bystander);
    loop_free(race.loop);
    assert_true(race.fired_ms - race.started_ms >= DELAY_MS - COARSE_CLOCK_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_delay_counts_from_the_call_however_long_the_turn_has_been),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
