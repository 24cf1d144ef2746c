#include "model/queue/pattern.h"
#include "model/queue/placement.h"
#include "unit.h"

#define NAMESPACE_RULE "{name: tag, value: namespace, create: true"
#define OPEN "{name: a}, {name: team, queues: [{name: b}]}"

struct trial {
    const char *rules, *queue;
    const char *path; /* expected */
    enum rejection rejection;
};

static const char *GROUPS[] = {"staff", "system:authenticated"};
static const struct applicant SUE = {
    .ns = "ml", .parent_queue = "root.team", .user = "Sue.K", .groups = {GROUPS, COUNT_OF(GROUPS)}};

static void check(const char *acl, const char *queues, struct applicant applicant,
                  struct trial trial)
{
    AUTO_FREE char *text = xasprintf("partitions: [{placementrules: [%s],"
                                     " queues: [{name: root, submitacl: '%s', queues: [%s]}]}]",
                                     trial.rules, acl, queues);
    AUTO(queue_file_free) struct queue_file *file = NULL;
    struct error err;
    if (queue_file_parse(text, &file, &err) < 0)
        fail_msg("%s, in %s", err.message, text);

    SCOPED(arena_free) struct arena arena = {0};
    applicant.queue = trial.queue;
    struct queue_choice choice = queue_choose(&arena, file, &applicant);
    if (!text_equal(choice.path, trial.path) || choice.rejection != trial.rejection)
        fail_msg("%s, rejection %d, for %s in %s", text_or(choice.path, "no path"),
                 choice.rejection, text_or(trial.queue, "no queue"), text);
}

static void test_rules(void **state)
{
    (void)state;
    static const struct trial cases[] = {
        {"", "a", "root.a", REJECTION_NONE},
        {"", "Root.Team.B", "root.team.b", REJECTION_NONE},
        {"", NULL, NULL, REJECTION_NO_RULE},
        {"", "team.b", "root.team_dot_b", REJECTION_MISSING},
        {"", "team", "root.team", REJECTION_NOT_LEAF},
        {"", "a b", "root.a b", REJECTION_BAD_NAME},
        {"{name: provided, create: true}", "root.x.y", "root.x.y", REJECTION_NONE},
        {"{name: provided, create: true}", "root.x.", "root.x.", REJECTION_BAD_NAME},
        {"{name: provided, create: true}", "root.a.y", "root.a.y", REJECTION_NOT_LEAF},
        {"{name: provided, parent: {name: fixed, value: team}}", "b", "root.team.b",
         REJECTION_NONE},
        {"{name: provided, parent: {name: fixed, value: team}}", "root.a", "root.a",
         REJECTION_NONE},
        {"{name: provided, parent: {name: fixed, value: root}}", "a", "root.a", REJECTION_NONE},
        {"{name: User, create: true}", NULL, "root.sue_dot_k", REJECTION_NONE},
        {"{name: fixed, value: team.b}", NULL, "root.team.b", REJECTION_NONE},
        {"{name: provided}, " NAMESPACE_RULE "}", "gone", "root.ml", REJECTION_NONE},
        {NAMESPACE_RULE ", parent: {name: tag, value: namespace.parentqueue}}", NULL,
         "root.team.ml", REJECTION_NONE},
        {NAMESPACE_RULE ", parent: {name: user, create: true}}", NULL, "root.sue_dot_k.ml",
         REJECTION_NONE},
        {NAMESPACE_RULE ", parent: {name: user}}", NULL, "root.sue_dot_k", REJECTION_MISSING},
        {NAMESPACE_RULE ", parent: {name: provided}}", "a", "root.a.ml", REJECTION_NOT_LEAF},
        {NAMESPACE_RULE ", parent: {name: provided}}", NULL, NULL, REJECTION_NO_RULE},
        {"{name: tag, value: other, create: true}", NULL, NULL, REJECTION_NO_RULE},
        {"{name: user}, {name: provided}", "team", "root.team", REJECTION_NOT_LEAF},
        {"{name: provided}, {name: user}", "gone", "root.gone", REJECTION_MISSING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check("*", OPEN, SUE, cases[i]);
}

static void test_filters(void **state)
{
    (void)state;
    static const struct {
        const char *filter;
        bool passes;
    } cases[] = {
        {"", true},
        {"type: deny", false},
        {"users: [Sue.K]", true},
        {"users: [Sue]", false},
        {"users: [bob], groups: [x, staff]", true},
        {"type: deny, groups: [staff]", false},
        {"type: deny, users: [bob]", true},
        {"groups: ['^sys.*']", true},
        {"users: [S.*, b]", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *rule = xasprintf("{name: provided, filter: {%s}}", cases[i].filter);
        check("*", OPEN, SUE,
              cases[i].passes ? (struct trial){rule, "a", "root.a", REJECTION_NONE}
                              : (struct trial){rule, "a", NULL, REJECTION_NO_RULE});
    }
}

static void test_acls(void **state)
{
    (void)state;
    static const struct {
        const char *acl;
        bool admits;
    } cases[] = {
        {"*", true},      {" *", true},        {"", false},
        {" ", false},     {"bob,Sue.K", true}, {"sue.k", false},
        {"staff", false}, {" staff", true},    {"bob x,system:authenticated", true},
        {"bob,*", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum rejection rejection = cases[i].admits ? REJECTION_NONE : REJECTION_ACL;
        check(cases[i].acl, OPEN, SUE, (struct trial){"", "a", "root.a", rejection});

        AUTO_FREE char *team = xasprintf("{name: t, parent: true, adminacl: '%s'}", cases[i].acl);
        check("", team, SUE,
              (struct trial){"{name: provided, create: true}", "root.t.x.y", "root.t.x.y",
                             rejection});
    }
    check("", OPEN, (struct applicant){.skips_acls = true},
          (struct trial){"", "a", "root.a", REJECTION_NONE});
}

static void test_the_last_resort(void **state)
{
    (void)state;
    check("*", "{name: default}", SUE, (struct trial){"", "gone", "root.default", REJECTION_NONE});
    check("*", "{name: default, parent: true}", SUE,
          (struct trial){"", NULL, NULL, REJECTION_NO_RULE});
    check("", "{name: default}", SUE, (struct trial){"", NULL, "root.default", REJECTION_ACL});
    check("", "{name: default}", SUE, (struct trial){"", "gone", "root.gone", REJECTION_MISSING});
}

static void test_with_no_file_each_namespace_is_a_queue(void **state)
{
    (void)state;
    AUTO(queue_file_free) struct queue_file *file = queue_file_default();
    SCOPED(arena_free) struct arena arena = {0};
    struct queue_choice choice =
        queue_choose(&arena, file, &(struct applicant){.ns = "ml", .queue = "a"});
    assert_int_equal(choice.rejection, REJECTION_NONE);
    assert_string_equal(choice.path, "root.ml");
}

static void test_patterns(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *match, *miss;
    } cases[] = {
        {"dev*", "my-dev", "d"},
        {"^u\\d{1,3}$", "u12", "ud"},
        {"^[\\w-.]+\\@x\\.y$", "a-b.c_@x.y", "a@xzy"},
        {"^[a\\-z\\]]+$", "a-]", "b"},
        {"(?i)^(?:ab|cd)+?$", "aBCd", "ac"},
        {"\\A\\D\\z", "a", "1"},
        {"^[^[:digit:][]$", "a", "["},
        {"^[]a]$", "]", "b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pattern *pattern = NULL;
        struct error err;
        if (pattern_compile(cases[i].pattern, &pattern, &err) < 0)
            fail_msg("%s: %s", cases[i].pattern, err.message);
        if (!pattern_matches(pattern, cases[i].match) || pattern_matches(pattern, cases[i].miss))
            fail_msg("%s", cases[i].pattern);
        pattern_free(pattern);
    }
}

static void test_bad_patterns(void **state)
{
    (void)state;
    static const char *const cases[] = {"*",
                                        "a**",
                                        "(a",
                                        "a)",
                                        "[a",
                                        "[a\\",
                                        "a{1",
                                        "a\\",
                                        "(a)\\1",
                                        "\\pL",
                                        "(?=a)",
                                        "[z-a]",
                                        "(a{99}){99}",
                                        "a{99999999999999999999}",
                                        "((((((((((((a+)+)+)+)+)+)+)+)+)+)+)+)+"};
    struct pattern *pattern;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (pattern_compile(cases[i], &pattern, &(struct error){0}) == 0)
            fail_msg("%s", cases[i]);

    AUTO_FREE char *long_one = xasprintf("%0513d", 0);
    assert_true(pattern_compile(long_one, &pattern, &(struct error){0}) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rules),
        cmocka_unit_test(test_filters),
        cmocka_unit_test(test_acls),
        cmocka_unit_test(test_the_last_resort),
        cmocka_unit_test(test_with_no_file_each_namespace_is_a_queue),
        cmocka_unit_test(test_patterns),
        cmocka_unit_test(test_bad_patterns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
