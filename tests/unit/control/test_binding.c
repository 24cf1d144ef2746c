/* One card, and two pods that want it. */
#include "control/control.h"
#include "objects.h"
#include "unit.h"

enum {
    LONG_AFTER_MS = 3600 * 1000
};

struct rig {
    struct cluster *cluster;
    struct control *control;
    int64_t now_ms;
    struct action bind; /* the last one */
};

static void step(struct rig *rig, struct control_event event)
{
    control_step(rig->control, event, rig->now_ms);
}

static void put(struct rig *rig, char *text)
{
    AUTO(object_release) const struct object *object = parse_object(rig->cluster, text);
    step(rig, (struct control_event){EVENT_PUT, .object = object});
    free(text);
}

static void put_pod(struct rig *rig, const char *name, const char *uid, const char *more)
{
    put(rig, pod_text(name, uid, "'nvidia.com/gpu':1", more));
}

static void forget_bind(struct rig *rig)
{
    if (rig->bind.hold)
        object_release(&MOVE(rig->bind.hold)->meta);
}

/* Takes turns until a pod is bound, and returns its UID; "" if none is. */
static const char *next_bind(struct rig *rig)
{
    while (control_next_turn_ms(rig->control) <= rig->now_ms) {
        const struct actions *actions =
            control_step(rig->control, (struct control_event){.type = EVENT_TURN}, rig->now_ms);
        FOR_EACH (action, *actions) {
            if (action->type == ACTION_BIND) {
                forget_bind(rig);
                rig->bind = *action;
                return object_retain(&action->hold->meta)->uid;
            }
        }
    }
    return "";
}

static void answer(struct rig *rig, enum outcome outcome)
{
    step(rig, (struct control_event){EVENT_ANSWER, .action = &rig->bind, .outcome = outcome});
}

/* Leaves the first pod's Binding in flight, and the second pod blocked. */
static int set_up(void **state)
{
    static const char *names[] = {"berth"};
    struct rig *rig = NEW(struct rig);
    *state = rig;
    rig->now_ms = 1;
    rig->cluster = cluster_new();
    rig->control = control_new(
        rig->cluster,
        (struct control_settings){.engine = {.live = true, .scheduler_names = {names, 1}},
                                  .max_binds_in_flight = 2});
    put(rig, node_text("node", 1));
    put_pod(rig, "a", "first", "");
    put_pod(rig, "b", "second", "");
    assert_string_equal(next_bind(rig), "first");
    assert_string_equal(next_bind(rig), "");
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    forget_bind(rig);
    control_free(rig->control);
    cluster_free(rig->cluster);
    free(rig);
    return 0;
}

static void test_a_hold_outlasts_any_wait_for_the_watch(void **state)
{
    struct rig *rig = *state;
    answer(rig, OUTCOME_DONE);
    rig->now_ms += LONG_AFTER_MS;
    put_pod(rig, "a", "first", "");
    put(rig, node_text("node", 1));
    assert_string_equal(next_bind(rig), "");
}

static void test_the_watch_turns_the_hold_into_the_pod(void **state)
{
    struct rig *rig = *state;
    put_pod(rig, "a", "first", "'nodeName':'node'");
    answer(rig, OUTCOME_UNKNOWN);
    rig->now_ms += LONG_AFTER_MS;
    assert_string_equal(next_bind(rig), "");
    assert_int_equal(cluster_node(rig->cluster, "node")->residents.count, 1);
    assert_false(control_has_bind_in_doubt(rig->control));
}

static void test_a_refusal_frees_the_card(void **state)
{
    struct rig *rig = *state;
    answer(rig, OUTCOME_REFUSED);
    assert_string_equal(next_bind(rig), "second");
}

static void test_a_bind_in_doubt_is_repeated_and_no_later_refusal_settles_it(void **state)
{
    struct rig *rig = *state;
    answer(rig, OUTCOME_UNKNOWN);
    for (int i = 0; i < 3; i++) {
        assert_string_equal(next_bind(rig), "");
        rig->now_ms += LONG_AFTER_MS;
        assert_string_equal(next_bind(rig), "first");
        answer(rig, OUTCOME_REFUSED);
    }
    assert_true(control_has_bind_in_doubt(rig->control));
}

static void test_deletion_frees_the_card(void **state)
{
    struct rig *rig = *state;
    answer(rig, OUTCOME_UNKNOWN);
    step(rig, (struct control_event){EVENT_REMOVE, .kind = KIND_POD, .key = "default/a"});
    assert_string_equal(next_bind(rig), "second");
}

static void test_a_bind_elsewhere_frees_the_card(void **state)
{
    struct rig *rig = *state;
    put_pod(rig, "a", "first", "'nodeName':'elsewhere'");
    assert_string_equal(next_bind(rig), "second");
}

static void test_a_late_answer_is_not_taken_for_a_namesake(void **state)
{
    struct rig *rig = *state;
    struct action stale = rig->bind;
    AUTO(object_release) const struct object *kept = object_retain(&stale.hold->meta);
    put_pod(rig, "a", "namesake", "");
    assert_string_equal(next_bind(rig), "namesake");
    step(rig, (struct control_event){EVENT_ANSWER, .action = &stale, .outcome = OUTCOME_REFUSED});
    assert_string_equal(next_bind(rig), "");
}

static void test_a_hold_survives_a_list_that_shows_the_pod_unbound(void **state)
{
    struct rig *rig = *state;
    answer(rig, OUTCOME_DONE);
    step(rig, (struct control_event){EVENT_LIST_BEGIN, .kind = KIND_POD});
    put_pod(rig, "b", "second", "");
    put_pod(rig, "a", "first", "");
    step(rig, (struct control_event){EVENT_LIST_END, .kind = KIND_POD});
    assert_string_equal(next_bind(rig), "");
}

static void test_nothing_is_decided_until_every_list_is_whole(void **state)
{
    struct rig *rig = *state;
    step(rig, (struct control_event){EVENT_LIST_BEGIN, .kind = KIND_VOLUME});
    put(rig, node_text("another", 1));
    assert_string_equal(next_bind(rig), "");
    step(rig,
         (struct control_event){EVENT_KIND_STATE, .kind = KIND_VOLUME, .state = STATE_FORBIDDEN});
    assert_string_equal(next_bind(rig), "second");
}

static void test_binds_in_flight_are_bounded(void **state)
{
    struct rig *rig = *state;
    put(rig, node_text("another", 2));
    put_pod(rig, "c", "third", "");
    assert_string_equal(next_bind(rig), "second");
    assert_string_equal(next_bind(rig), "");
    answer(rig, OUTCOME_DONE);
    assert_string_equal(next_bind(rig), "third");
}

static void test_a_change_that_cannot_help_wakes_nobody(void **state)
{
    struct rig *rig = *state;
    put(rig, node_text("node", 1));
    put_pod(rig, "b", "second", "");
    put_pod(rig, "stranger", "stranger", "'nodeName':'node'");
    assert_int_equal(control_next_turn_ms(rig->control), INT64_MAX);
}

/* Leaves one member's Binding answered, and the other's yet to be sent. */
static void begin_gang(struct rig *rig)
{
    step(rig, (struct control_event){EVENT_REMOVE, .kind = KIND_POD, .key = "default/b"});
    put(rig, node_text("pair", 2));
    put(rig, xstrdup("{'apiVersion':'scheduling.x-k8s.io/v1alpha1','kind':'PodGroup',"
                     "'metadata':{'name':'g'},'spec':{'minMember':2}}"));
    for (int i = 0; i < 2; i++)
        put(rig, xasprintf("{'kind':'Pod','metadata':{'name':'m%d','uid':'m%d','labels':{"
                           "'scheduling.x-k8s.io/pod-group':'g'}},'spec':{'schedulerName':'berth',"
                           "'containers':[{'name':'main','resources':{'limits':{"
                           "'nvidia.com/gpu':1}}}]}}",
                           i, i));
    assert_string_equal(next_bind(rig), "m0");
    answer(rig, OUTCOME_DONE);
}

static void test_a_member_is_not_sent_to_a_node_that_has_since_gone(void **state)
{
    struct rig *rig = *state;
    begin_gang(rig);
    step(rig, (struct control_event){EVENT_REMOVE, .kind = KIND_NODE, .key = "pair"});
    assert_string_equal(next_bind(rig), "");
}

static void test_a_member_is_not_sent_to_a_card_that_has_since_gone(void **state)
{
    struct rig *rig = *state;
    begin_gang(rig);
    put(rig, node_text("pair", 1));
    assert_string_equal(next_bind(rig), "");
}

static void test_a_member_is_not_sent_to_a_card_that_a_stranger_has_since_taken(void **state)
{
    struct rig *rig = *state;
    begin_gang(rig);
    put_pod(rig, "stranger", "stranger", "'nodeName':'pair'");
    assert_string_equal(next_bind(rig), "");
}

static void test_a_member_is_sent_if_it_still_fits_beside_a_stranger(void **state)
{
    struct rig *rig = *state;
    begin_gang(rig);
    put(rig, pod_text("stranger", "stranger", "'cpu':1", "'nodeName':'pair'"));
    assert_string_equal(next_bind(rig), "m1");
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(test_a_hold_outlasts_any_wait_for_the_watch),
        RIG_TEST(test_the_watch_turns_the_hold_into_the_pod),
        RIG_TEST(test_a_refusal_frees_the_card),
        RIG_TEST(test_a_bind_in_doubt_is_repeated_and_no_later_refusal_settles_it),
        RIG_TEST(test_deletion_frees_the_card),
        RIG_TEST(test_a_bind_elsewhere_frees_the_card),
        RIG_TEST(test_a_late_answer_is_not_taken_for_a_namesake),
        RIG_TEST(test_a_hold_survives_a_list_that_shows_the_pod_unbound),
        RIG_TEST(test_nothing_is_decided_until_every_list_is_whole),
        RIG_TEST(test_binds_in_flight_are_bounded),
        RIG_TEST(test_a_change_that_cannot_help_wakes_nobody),
        RIG_TEST(test_a_member_is_not_sent_to_a_node_that_has_since_gone),
        RIG_TEST(test_a_member_is_not_sent_to_a_card_that_has_since_gone),
        RIG_TEST(test_a_member_is_not_sent_to_a_card_that_a_stranger_has_since_taken),
        RIG_TEST(test_a_member_is_sent_if_it_still_fits_beside_a_stranger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
