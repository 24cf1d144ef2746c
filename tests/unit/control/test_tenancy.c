/* Queues, gangs and reservations in random worlds. The laws of tests/sim hold throughout each;
 * the tests add what must come about in the end. */
#include "unit.h"
#include "world.h"

static int evictions_seen, promises_seen, starved_seen;

/* The faults that leave the leader's view current, and so every law in force. */
static const unsigned MISHAPS = 1U << FAULT_BIND_REFUSED | 1U << FAULT_BIND_LOST |
                                1U << FAULT_BIND_REPLY_LOST | 1U << FAULT_EVICTION_REFUSED |
                                1U << FAULT_JOB_CANCELLED | 1U << FAULT_NODE_LOST |
                                1U << FAULT_TERMS_CHANGED | 1U << FAULT_CRASH;

static void open_world(struct world *world, struct variety variety)
{
    world->variety = variety;
    roll_cluster(world, MOST_MACHINES);
    world_start(world);
}

static void run_arrivals(struct world *world, bool are_endless)
{
    struct dice *dice = world->dice;
    world->evictions_per_minute = one_in(dice, 5) ? 4 : 0;
    open_world(world, roll_variety(dice));
    world->faults = (struct faults){one_in(dice, 2) ? MISHAPS : 0, .rarity = 2};
    for (int left = 8 + roll(dice, 12); left > 0; left--) {
        struct task task = roll_task(world);
        if (are_endless)
            task.run_ms = task.declared_ms = 0;
        world_submit(world, task);
        world_run(world, (int64_t)roll(dice, 30) * SECOND_MS);
    }
    world->faults.enabled = 0;
}

static void run_to_the_end(struct dice *dice)
{
    SCOPED(world_finish) struct world world = {.dice = dice};
    run_arrivals(&world, false);
    world_run_out(&world);
}

static void test_every_job_that_can_fit_runs(void **state)
{
    (void)state;
    run_seeds(80, run_to_the_end);
}

static void run_to_rest(struct dice *dice)
{
    struct world world = {.dice = dice};
    run_arrivals(&world, true);
    world_run(&world, 6 * (int64_t)MINUTE_MS);
    for (int minutes = 0; world.now_ms < world.turned_ms + MINUTE_MS ||
                          control_next_turn_ms(world.control) < INT64_MAX;
         minutes++) {
        check(minutes < 30, "%s never stop",
              world.now_ms < world.evicted_ms + 10 * (int64_t)MINUTE_MS ? "evictions" : "turns");
        world_run(&world, MINUTE_MS);
    }
    evictions_seen += world.evictions;
    world_finish(&world);
}

static void test_evictions_and_turns_stop_when_arrivals_do(void **state)
{
    (void)state;
    run_seeds(80, run_to_rest);
    assert_true(evictions_seen > 0);
}

static void run_honest_jobs(struct dice *dice)
{
    struct world world = {.dice = dice, .keeps_promises = true};
    open_world(&world, (struct variety){.gangs = true});
    for (int left = 30; left > 0; left--) {
        struct task task = roll_task(&world);
        if (task.style == GANG_TASK_GROUPS)
            task.style = GANG_PLUGINS;
        task.has_driver = task.is_hard = false;
        world_submit(&world, task);
        world_run(&world, (int64_t)roll(dice, 30) * SECOND_MS);
    }
    world_run(&world, 5 * (int64_t)MINUTE_MS);
    FOR_EACH (task, world.tasks)
        promises_seen += (*task)->promised_ms > 0;
    world_finish(&world);
}

static void test_backfill_never_delays_the_reserved_job(void **state)
{
    (void)state;
    run_seeds(20, run_honest_jobs);
    assert_true(promises_seen > 0);
}

/* Keeps small jobs waiting in every queue. */
static void run_stream(struct world *world, int64_t for_ms, const struct task *until)
{
    int64_t until_ms = world->now_ms + for_ms;
    while (world->now_ms < until_ms && !(until && until->has_run)) {
        struct task task = roll_task(world);
        task.cards = 1;
        int waiting = 0;
        FOR_EACH (other, world->live)
            waiting += (*other)->team == task.team && !(*other)->has_run && *other != until;
        if (waiting < 2)
            world_submit(world, task);
        world_run(world, 2 * (int64_t)SECOND_MS);
    }
}

static bool large_job_runs(struct world *world)
{
    open_world(world, (struct variety){0});
    run_stream(world, 2 * (int64_t)MINUTE_MS, NULL);

    struct task wanted = roll_task(world);
    wanted.cards = MOST_CARDS;
    wanted.share_mib = wanted.application = 0;
    wanted.style = one_in(world->dice, 2) ? GANG_PLUGINS : GANG_NONE;
    wanted.size = wanted.style ? 2 : 1;
    const struct task *large = world_submit(world, wanted);
    bool could_run = room_could_ever_fit(world, large);
    run_stream(world, could_run ? 30 * MINUTE_MS : 0, large);

    bool runs = large->has_run || !could_run;
    world_finish(world);
    return runs;
}

static void run_with_reservations(struct dice *dice)
{
    check(large_job_runs(&(struct world){.dice = dice}), "the large job starves");
}

static void run_without_reservations(struct dice *dice)
{
    if (starved_seen == 0)
        starved_seen += !large_job_runs(&(struct world){dice, .forgoes_reservations = true});
}

static void test_small_jobs_starve_a_large_one_only_without_reservations(void **state)
{
    (void)state;
    run_seeds(20, run_with_reservations);
    run_seeds(20, run_without_reservations);
    assert_true(starved_seen > 0);
}

/* An argument is a pattern for the names of the tests to run. */
int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_job_that_can_fit_runs),
        cmocka_unit_test(test_evictions_and_turns_stop_when_arrivals_do),
        cmocka_unit_test(test_backfill_never_delays_the_reserved_job),
        cmocka_unit_test(test_small_jobs_starve_a_large_one_only_without_reservations),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
