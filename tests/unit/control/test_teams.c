/* Particular turns of events among queues, gangs and reservations. The laws of tests/sim hold
 * throughout each. */
#include "unit.h"
#include "world.h"

#define SUBMIT(world, ...) world_submit(world, (struct task){__VA_ARGS__})
#define LASTING(seconds)                                                                           \
    .run_ms = (int64_t)(seconds)*SECOND_MS, .declared_ms = (int64_t)(seconds)*SECOND_MS

/* Queues that the test does not describe are plain leaves of the root. */
static void start(struct world *world)
{
    static struct dice dice;
    dice = (struct dice){1};
    world->dice = world->dice ? world->dice : &dice;
    world->team_count = MOST_TEAMS;
    while (world->machines[world->machine_count].cards)
        world->machine_count++;
    world_start(world);
}

static void pass(struct world *world, int64_t seconds)
{
    world_run(world, seconds * SECOND_MS);
}

static void test_a_spare_member_does_not_hasten_a_refused_bind(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 2}}};
    start(&world);
    struct task *gang =
        SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_PLUGINS, .size = 3, .minimum = 2);
    gang->members[0].refused_until_ms = world.now_ms + MINUTE_MS;
    pass(&world, 80);
    assert_true(gang->has_run);
}

static void test_a_later_reservation_of_quota_does_not_block_an_earlier_one(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams[1].max = 5, .machines = {{.cards = 4}, {.cards = 1}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 4, LASTING(200));
    SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 1);
    const struct task *large = SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 40);
    SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 160);
    assert_true(large->has_run);
}

static void backfill_to_the_limit(struct team team)
{
    SCOPED(world_finish) struct world world = {.teams[1] = team, .machines = {{.cards = 4}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 1, LASTING(200));
    pass(&world, 1);
    const struct task *large = SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 40);
    const struct task *backfill = SUBMIT(&world, .team = 1, .cards = 1, LASTING(100));
    SUBMIT(&world, .team = 2, .cards = 1, LASTING(10));
    SUBMIT(&world, .team = 2, .cards = 1);
    pass(&world, 160);
    assert_true(backfill->has_run && large->has_run);
}

static void test_backfill_that_reaches_a_limit_leaves_the_nodes_reserved(void **state)
{
    (void)state;
    backfill_to_the_limit((struct team){.max = 4});
    backfill_to_the_limit((struct team){.user_max = 4});
}

static void test_backfill_is_woken_when_the_reservation_is_put_off(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    SUBMIT(&world, .team = 1, .cards = 1, LASTING(100));
    SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 32);
    SUBMIT(&world, .team = 1, .cards = 1, .priority = 1, LASTING(400));
    SUBMIT(&world, .team = 1, .cards = 1, LASTING(5));
    const struct task *backfill = SUBMIT(&world, .team = 1, .cards = 1, LASTING(200));
    pass(&world, 10);
    assert_true(backfill->has_run);
}

static void test_a_reservation_does_not_let_its_application_past_the_limit(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams[1].max_applications = 1, .machines = {{.cards = 4}, {.cards = 2}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 4, .priority = 1);
    SUBMIT(&world, .team = 1, .cards = 4, .application = 1);
    pass(&world, 40);
    SUBMIT(&world, .team = 1, .cards = 1, .priority = 1);
    const struct task *mate = SUBMIT(&world, .team = 1, .cards = 1, .application = 1);
    pass(&world, 1);
    assert_false(mate->has_run);
}

static void test_nothing_is_reclaimed_for_an_application_too_many(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {
        .teams = {[1] = {.max = 4, .max_applications = 2},
                  [2] = {.parent = 1, .guaranteed = 2, .max_applications = 2},
                  [3] = {.parent = 1, .max_applications = 2}},
        .machines = {{.cards = 4}, {.cards = 4}},
    };
    start(&world);
    SUBMIT(&world, .team = 3, .cards = 1, .application = 1);
    SUBMIT(&world, .team = 3, .cards = 1, .application = 1);
    SUBMIT(&world, .team = 3, .cards = 2, .priority = 1);
    pass(&world, 1);
    SUBMIT(&world, .team = 2, .cards = 1);
    pass(&world, 120);
    assert_int_equal(world.evictions, 0);
}

static void test_reclaim_goes_on_when_a_budget_allows_it(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams[1].guaranteed = 4, .machines = {{.cards = 4}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 4, .is_guarded = true);
    pass(&world, 1);
    const struct task *owed = SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 60);
    assert_int_equal(world.evictions, 0);
    world.most_unavailable = 1;
    pass(&world, 31);
    assert_true(owed->has_run);
}

/* For a while, an eviction counts against a budget both as an order and in the budget's status. */
static void reclaim_twice(struct dice *dice)
{
    SCOPED(world_finish)
    struct world world = {dice, .teams[1].guaranteed = 4, .machines = {{.cards = 4}},
                          .most_unavailable = 1};
    start(&world);
    for (int i = 0; i < 2; i++)
        SUBMIT(&world, .team = 2, .cards = 2, .is_guarded = true);
    pass(&world, 1);
    SUBMIT(&world, .team = 1, .cards = 2);
    const struct task *second = SUBMIT(&world, .team = 1, .cards = 2);
    pass(&world, 100);
    check(second->has_run, "the second reclaim is forgotten");
}

static void test_reclaim_goes_on_when_an_order_no_longer_counts(void **state)
{
    (void)state;
    run_seeds(10, reclaim_twice);
}

static void test_a_driver_is_not_evicted_if_its_executors_room_is_guaranteed(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams = {[1].guaranteed = 2, [2].guaranteed = 2},
                          .machines = {{.cards = 4}}};
    start(&world);
    struct task *spark = SUBMIT(&world, .team = 2, .cards = 1, .style = GANG_TASK_GROUPS, .size = 4,
                                .has_driver = true);
    for (int i = 1; i < spark->size; i++)
        spark->members[i].due_ms = world.now_ms + HOUR_MS;
    pass(&world, 1);
    SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 60);
    assert_int_equal(world.evictions, 0);
}

static void test_soft_task_groups_wait_anew_after_an_eviction(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    const struct task *gang =
        SUBMIT(&world, .team = 1, .cards = 2, .style = GANG_TASK_GROUPS, .size = 3, .minimum = 2);
    pass(&world, 200);
    SUBMIT(&world, .team = 2, .cards = 2, .priority = 1);
    pass(&world, 60);
    assert_int_equal(world.evictions, 2);
    assert_int_equal(task_count(gang, PHASE_RUNNING), 0);
}

static void test_a_refused_eviction_is_not_repeated_at_once_for_another_member(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    struct task *victim = SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 1);
    victim->members[0].refused_until_ms = world.now_ms + MINUTE_MS;
    const struct task *gang =
        SUBMIT(&world, .team = 2, .cards = 2, .priority = 1, .style = GANG_PLUGINS, .size = 2);
    pass(&world, 120);
    assert_true(gang->has_run);
}

static void test_preemption_goes_on_when_the_victims_queue_outgrows_its_guarantee(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams[1].guaranteed = 4,
                          .machines = {{.cards = 4}, {.cards = 2}, {.cards = 2}},
                          .forgoes_reservations = true};
    start(&world);
    SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 1);
    const struct task *urgent = SUBMIT(&world, .team = 2, .cards = 4, .priority = 1);
    pass(&world, 1);
    for (int i = 0; i < 2; i++)
        SUBMIT(&world, .team = 1, .cards = 2);
    pass(&world, 40);
    assert_true(urgent->has_run);
}

static void put_volcano_group(struct world *world, const char *queue)
{
    put_text(world->cluster,
             "{'apiVersion':'scheduling.volcano.sh/"
             "v1beta1','kind':'PodGroup','metadata':{'name':'j0'},'spec':{'queue':'%s'}}",
             queue);
}

static void test_the_books_follow_a_group_that_only_a_hold_belongs_to(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    const struct task *task = SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_VOLCANO);
    leader_settle(&world);
    AUTO_FREE char *text = member_manifest(&world, &task->members[0]);
    struct trial trial = trial_begin(world.cluster);
    const struct pod *pod = put_text(world.cluster, "%s", text);
    struct hold *hold =
        hold_new(HOLD_RESERVED, pod, NULL, (struct allocation){0}, (struct volume_choices){0});
    cluster_put(world.cluster, &hold->meta);
    object_release(&hold->meta);

    cluster_remove(world.cluster, KIND_POD, pod->meta.key); /* as if it had left the gang */
    queue_books_read(world.cluster);
    put_volcano_group(&world, "root.q2");
    audit_books(&world);
    trial_undo(&trial);
}

static void test_a_gang_that_a_lost_node_leaves_short_is_evicted(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}, {.cards = 4}}};
    start(&world);
    const struct task *gang =
        SUBMIT(&world, .team = 1, .cards = 4, .style = GANG_VOLCANO, .size = 2);
    pass(&world, 1);
    world_lose_machine(&world, 0, HOUR_MS);
    pass(&world, 180);
    assert_int_equal(world.evictions, 1);
    assert_int_equal(task_count(gang, PHASE_RUNNING), 0);
}

static void test_the_room_of_executors_goes_with_their_driver(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_TASK_GROUPS, .size = 4, .has_driver = true);
    pass(&world, 1);
    assert_int_equal(world.cluster->objects[KIND_HOLD].count, 3);
}

static void test_quota_is_gathered_while_the_nodes_are_reserved_for_another(void **state)
{
    (void)state;
    SCOPED(world_finish)
    struct world world = {.teams[1].max = 4, .machines = {{.cards = 4}, {.cards = 2}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 4, LASTING(200));
    SUBMIT(&world, .team = 2, .cards = 4);
    SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 5);
    SUBMIT(&world, .team = 1, .cards = 4);
    pass(&world, 40);
    const struct task *small = SUBMIT(&world, .team = 1, .cards = 1);
    pass(&world, 1);
    assert_false(small->has_run);
}

static void test_a_bind_that_fails_does_not_extend_a_short_gangs_deadline(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}, {.cards = 4}}};
    start(&world);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 4, .style = GANG_PLUGINS, .size = 2);
    pass(&world, 1);
    world_lose_machine(&world, gang->members[0].machine, 100 * (int64_t)SECOND_MS);
    pass(&world, 50);
    gang->members[0].refused_until_ms = world.now_ms + HOUR_MS;
    pass(&world, 75);
    assert_int_equal(world.evictions, 1);
}

static void test_a_gang_that_starts_again_beside_a_bind_in_doubt_has_its_time_anew(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 2}}};
    start(&world);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_PLUGINS, .size = 2);
    gang->members[0].unheard_until_ms = world.now_ms + HOUR_MS;
    pass(&world, 230);
    assert_int_equal(world.evictions, 1);
}

/* The missing member comes at the deadline. The seeds vary when the watch shows what. */
static void test_a_gang_that_is_evicted_for_being_short_gains_no_member(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        SCOPED(world_finish)
        struct world world = {.dice = &(struct dice){seed}, .machines = {{.cards = 2}}};
        start(&world);
        struct task *gang = SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_PLUGINS, .size = 2);
        pass(&world, 1);
        world_recreate_member(&world, &gang->members[0], GANG_DEADLINE_MS);
        pass(&world, 121);
        assert_true(world.evictions == 0 || task_count(gang, PHASE_RUNNING) != 1);
    }
}

static void test_a_refused_eviction_does_not_delay_a_members_binding(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 2}, {.cards = 2}}};
    start(&world);
    world_lose_machine(&world, 1, 20 * (int64_t)SECOND_MS);
    struct task *victim = SUBMIT(&world, .team = 1, .cards = 2);
    pass(&world, 1);
    victim->members[0].refused_until_ms = world.now_ms + HOUR_MS;
    const struct task *gang =
        SUBMIT(&world, .team = 1, .cards = 1, .priority = 1, .style = GANG_PLUGINS, .size = 2);
    pass(&world, 20);
    assert_int_equal(task_count(gang, PHASE_RUNNING), 2);
}

/* The laws fail a second eviction. The seeds vary when the watch shows the first. */
static void test_an_order_to_evict_does_not_lapse_with_an_earlier_one_that_was_refused(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        SCOPED(world_finish)
        struct world world = {.dice = &(struct dice){seed}, .machines = {{.cards = 2}}};
        start(&world);
        SUBMIT(&world, .team = 1, .cards = 1);
        struct task *victim = SUBMIT(&world, .team = 1, .cards = 1);
        pass(&world, 1);
        victim->members[0].refused_until_ms = world.now_ms + 40 * (int64_t)SECOND_MS;
        const struct task *urgent = SUBMIT(&world, .team = 1, .cards = 2, .priority = 1);
        for (int second = 0; second < 90; second++) {
            world_reload_queues(&world); /* which gives it turns */
            pass(&world, 1);
        }
        assert_true(urgent->has_run);
    }
}

static void test_a_reservation_does_not_take_the_room_that_an_equal_has_evicted_for(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 2}}};
    start(&world);
    SUBMIT(&world, .team = 1, .cards = 1, .cpus = 4, .priority = 1);
    struct task *victim = SUBMIT(&world, .team = 1, .cards = 1, .cpus = 4);
    pass(&world, 1);
    const struct task *first = SUBMIT(&world, .team = 1, .cards = 1, .cpus = 4, .priority = 1);
    pass(&world, 1);
    victim->members[0].due_ms = world.now_ms + 55 * (int64_t)SECOND_MS;
    SUBMIT(&world, .team = 1, .cards = 1, .cpus = 4, .priority = 1);
    pass(&world, 56);
    assert_true(first->has_run);
}

static void test_preemption_goes_on_when_the_victims_mate_is_bound_elsewhere(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 3}, {.cards = 2}}};
    start(&world);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 2, .style = GANG_PLUGINS, .size = 2);
    pass(&world, 1);
    struct member *mate = &gang->members[gang->members[0].machine == 0];
    world_recreate_member(&world, mate, 0);
    mate->unheard_until_ms = world.now_ms + 50 * (int64_t)SECOND_MS;
    pass(&world, 1);
    const struct task *urgent = SUBMIT(&world, .team = 1, .cards = 3, .priority = 1);
    pass(&world, 100);
    assert_true(urgent->has_run);
}

/* Two members come back after the deadline, and one is refused. The laws fail an eviction that
 * leaves the other out. */
static void test_a_short_gang_is_not_evicted_while_a_member_is_being_bound(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        SCOPED(world_finish)
        struct world world = {.dice = &(struct dice){seed}, .machines = {{.cards = 3}}};
        start(&world);
        struct task *gang = SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_PLUGINS, .size = 3);
        pass(&world, 1);
        for (int i = 1; i < 3; i++)
            world_recreate_member(&world, &gang->members[i], GANG_DEADLINE_MS + 5 * SECOND_MS);
        gang->members[0].refused_until_ms = world.now_ms + GANG_DEADLINE_MS + SECOND_MS;
        gang->members[1].refused_until_ms = world.now_ms + HOUR_MS;
        pass(&world, 126);
        assert_int_equal(task_count(gang, PHASE_RUNNING), 0);
    }
}

static void test_a_short_gangs_refused_eviction_is_not_repeated_without_pause(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 3}}};
    start(&world);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 1, .style = GANG_PLUGINS, .size = 3);
    pass(&world, 1);
    world_recreate_member(&world, &gang->members[1], 0);
    gang->members[1].unheard_until_ms = world.now_ms + HOUR_MS;
    gang->members[0].refused_until_ms = world.now_ms + HOUR_MS;
    pass(&world, 60);
    world_recreate_member(&world, &gang->members[2], 65 * (int64_t)SECOND_MS);
    pass(&world, 70);
    assert_in_range(world.feats[FEAT_SHORT_GANG_EVICTIONS], 1, 10);
}

static void test_a_gang_does_not_inherit_its_namesakes_success(void **state)
{
    (void)state;
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}, {.cards = 4}}};
    start(&world);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 4, .style = GANG_PLUGINS, .size = 2);
    pass(&world, 1);
    world_rerun_task(&world, gang);
    pass(&world, 1);
    world_lose_machine(&world, 0, HOUR_MS);
    pass(&world, 130);
    assert_int_equal(world.evictions, 1);
}

static void rerun_task_groups_that_never_fit(bool is_hard, int64_t after_seconds)
{
    SCOPED(world_finish) struct world world = {.machines = {{.cards = 4}}};
    start(&world);
    SUBMIT(&world, .team = 2, .cards = 1);
    struct task *gang = SUBMIT(&world, .team = 1, .cards = 2, .style = GANG_TASK_GROUPS, .size = 2,
                               .is_hard = is_hard);
    pass(&world, after_seconds);
    world_rerun_task(&world, gang);
    pass(&world, 110);
    assert_int_equal(task_count(gang, PHASE_PENDING), 2);
}

static void test_task_groups_do_not_inherit_their_namesakes_wait(void **state)
{
    (void)state;
    rerun_task_groups_that_never_fit(true, 100);
    rerun_task_groups_that_never_fit(false, 100);
    rerun_task_groups_that_never_fit(false, 130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_spare_member_does_not_hasten_a_refused_bind),
        cmocka_unit_test(test_a_later_reservation_of_quota_does_not_block_an_earlier_one),
        cmocka_unit_test(test_backfill_that_reaches_a_limit_leaves_the_nodes_reserved),
        cmocka_unit_test(test_backfill_is_woken_when_the_reservation_is_put_off),
        cmocka_unit_test(test_a_reservation_does_not_let_its_application_past_the_limit),
        cmocka_unit_test(test_nothing_is_reclaimed_for_an_application_too_many),
        cmocka_unit_test(test_reclaim_goes_on_when_a_budget_allows_it),
        cmocka_unit_test(test_reclaim_goes_on_when_an_order_no_longer_counts),
        cmocka_unit_test(test_a_driver_is_not_evicted_if_its_executors_room_is_guaranteed),
        cmocka_unit_test(test_soft_task_groups_wait_anew_after_an_eviction),
        cmocka_unit_test(test_a_refused_eviction_is_not_repeated_at_once_for_another_member),
        cmocka_unit_test(test_preemption_goes_on_when_the_victims_queue_outgrows_its_guarantee),
        cmocka_unit_test(test_the_books_follow_a_group_that_only_a_hold_belongs_to),
        cmocka_unit_test(test_a_gang_that_a_lost_node_leaves_short_is_evicted),
        cmocka_unit_test(test_the_room_of_executors_goes_with_their_driver),
        cmocka_unit_test(test_quota_is_gathered_while_the_nodes_are_reserved_for_another),
        cmocka_unit_test(test_a_bind_that_fails_does_not_extend_a_short_gangs_deadline),
        cmocka_unit_test(test_a_gang_that_starts_again_beside_a_bind_in_doubt_has_its_time_anew),
        cmocka_unit_test(test_a_gang_that_is_evicted_for_being_short_gains_no_member),
        cmocka_unit_test(test_a_refused_eviction_does_not_delay_a_members_binding),
        cmocka_unit_test(
            test_an_order_to_evict_does_not_lapse_with_an_earlier_one_that_was_refused),
        cmocka_unit_test(test_a_reservation_does_not_take_the_room_that_an_equal_has_evicted_for),
        cmocka_unit_test(test_preemption_goes_on_when_the_victims_mate_is_bound_elsewhere),
        cmocka_unit_test(test_a_short_gang_is_not_evicted_while_a_member_is_being_bound),
        cmocka_unit_test(test_a_short_gangs_refused_eviction_is_not_repeated_without_pause),
        cmocka_unit_test(test_a_gang_does_not_inherit_its_namesakes_success),
        cmocka_unit_test(test_task_groups_do_not_inherit_their_namesakes_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
