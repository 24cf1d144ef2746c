/* Queues, gangs and reservations in random worlds. The laws of support/laws.c hold throughout each;
 * the tests add what must come about in the end. */
#include "support/world.h"
#include "unit.h"

static int evictions_seen, promises_seen, starved_seen;

static struct variety roll_variety(struct dice *dice)
{
    struct variety variety = {.guarantees = !one_in(dice, 5)};
    variety.limits = one_in(dice, 2);
    variety.priorities = one_in(dice, 2);
    variety.gangs = !one_in(dice, 4);
    return variety;
}

static void open_world(struct world *world, struct variety variety)
{
    roll_machines(world);
    roll_tree(world);
    roll_terms(world, variety);
    world_start(world);
}

static void cause_mishap(struct world *world, struct variety variety)
{
    struct dice *dice = world->dice;
    int machine = roll(dice, world->machine_count), choice = roll(dice, 16);
    if (choice == 0) {
        server_restart_scheduler(world);
    } else if (choice == 1) {
        roll_terms(world, variety);
        world_reload_queues(world);
    } else if (choice == 3) {
        world->most_unavailable = roll(dice, 3);
    } else if (choice == 2) {
        world_end_task(world, world->live.items[roll(dice, (int)world->live.count)]);
    } else if (choice < 7 && !world->machines[machine].lost_until_ms) {
        world_lose_machine(world, machine, (int64_t)(1 + roll(dice, 600)) * SECOND_MS);
    }
}

static void run_arrivals(struct world *world, bool are_endless)
{
    struct dice *dice = world->dice;
    struct variety variety = roll_variety(dice);
    world->evictions_per_minute = one_in(dice, 5) ? 4 : 0;
    open_world(world, variety);
    world->has_mishaps = one_in(dice, 2);
    for (int left = 8 + roll(dice, 12); left > 0; left--) {
        struct task task = roll_task(world, variety);
        if (are_endless)
            task.run_ms = task.declared_ms = 0;
        world_submit(world, task);
        if (world->has_mishaps)
            cause_mishap(world, variety);
        world_run(world, (int64_t)roll(dice, 30) * SECOND_MS);
    }
    world->has_mishaps = false;
}

static const struct task *find_runnable(const struct world *world)
{
    FOR_EACH (task, world->live)
        if (laws_could_run(world, *task))
            return *task;
    return NULL;
}

/* Soft task groups that can never be whole would keep their room for ever. */
static void cancel_hopeless_gangs(struct world *world)
{
    for (size_t i = world->live.count; i-- > 0;) {
        struct task *task = world->live.items[i];
        if (task->style == GANG_TASK_GROUPS && !task->is_hard && !task->whole_ms &&
            task_count(task, PHASE_RUNNING) > 0)
            world_end_task(world, task);
    }
}

static void run_to_the_end(struct dice *dice)
{
    struct world world = {.dice = dice};
    run_arrivals(&world, false);
    for (int rounds = 0; find_runnable(&world); rounds++) {
        check(rounds < 24, "j%d never runs", find_runnable(&world)->number);
        world_run(&world, 5 * (int64_t)MINUTE_MS);
        cancel_hopeless_gangs(&world);
    }
    world_finish(&world);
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
    struct variety variety = {.gangs = true};
    struct world world = {.dice = dice, .keeps_promises = true};
    open_world(&world, variety);
    for (int left = 30; left > 0; left--) {
        struct task task = roll_task(&world, variety);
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
        struct task task = roll_task(world, (struct variety){0});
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

    struct task wanted = roll_task(world, (struct variety){0});
    wanted.cards = MOST_CARDS;
    wanted.share_mib = wanted.application = 0;
    wanted.style = one_in(world->dice, 2) ? GANG_PLUGINS : GANG_NONE;
    wanted.size = wanted.style ? 2 : 1;
    const struct task *large = world_submit(world, wanted);
    bool could_run = laws_could_run(world, large);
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
