#include "model/queue/file.h"
#include "unit.h"

/* What follows it is on line 3. */
#define PARTITION "partitions:\n- name: default\n"
/* Each queue after it starts with "  - ", the first on line 4. */
#define QUEUES PARTITION "  queues:\n"
/* The rule is on line 5. */
#define RULE(rule)                                                                                 \
    PARTITION "  queues: [{name: leaf}, {name: team, parent: true}]\n"                             \
              "  placementrules:\n  - " rule
/* The first limit is on line 5. */
#define LIMITS(settings) QUEUES "  - {name: a, " settings " limits: [\n"

static struct queue_file *parse(const char *text)
{
    struct queue_file *file = NULL;
    struct error err;
    if (queue_file_parse(text, &file, &err) < 0)
        fail_msg("%s, in:\n%s", err.message, text);
    return file;
}

static const struct queue_spec *find(const struct queue_file *file, const char *path)
{
    const struct queue_spec *spec = queue_file_find(file, path);
    assert_non_null(spec);
    return spec;
}

static int64_t milli_of(struct caps caps, const char *name)
{
    const struct cap *cap = caps_find(caps, name);
    return cap ? wide_clamp(cap->milli) : -1;
}

static void assert_refused(const char *text, const char *message)
{
    AUTO(queue_file_free) struct queue_file *file = NULL;
    struct error err = {"no error"};
    if (queue_file_parse(text, &file, &err) == 0 || !strstr(err.message, message))
        fail_msg("expected %s\n but got %s", message, err.message);
}

static void test_spellings_of_one_file(void **state)
{
    (void)state;
    static const char *const cases[] = {
        QUEUES "  - name: root\n    queues:\n    - name: a\n      resources:\n        max:\n"
               "          vcore: 2\n          memory: 1Ki\n          nvidia.com/gpu: 0.5\n",
        QUEUES "  - {name: A, resources: {max: {cpu: 2000m, memory: 1 Ki, nvidia.com/gpu: 500m}}}",
        "\xef\xbb\xbf---\r\nchecksum: AB\r\npartitions:\r\n- queues:\r\n  - name: a\r\n"
        "    resources: {max: {vcore: '2', memory: 1024, nvidia.com/gpu: .5}}\r\n",
        QUEUES "  - &b {name: b, resources: {max: {vcore: 2, memory: 1Ki, nvidia.com/gpu: 0.5}}}\n"
               "  - {<<: *b, name: a}",
        "{\n\t\"partitions\": [{\"name\": \"only\", \"queues\": [{\"name\": \"ROOT\", \"queues\":\n"
        "\t[{\"name\":\"a\",\"limits\":null,\"resources\":{\"max\":{\"vcore\":2,\"memory\":\"1Ki\","
        "\"nvidia.com/gpu\":0.5}}}]}]}]}",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(queue_file_free) struct queue_file *file = parse(cases[i]);
        const struct queue_spec *a = find(file, "root.a");
        assert_true(a->parent == &file->root && !a->is_parent && file->root.is_parent);
        assert_true(file->preempts && !file->is_default && file->remarks.count == 0);
        assert_int_equal(milli_of(a->terms.max, "cpu"), 2000);
        assert_int_equal(milli_of(a->terms.max, "memory"), 1024000);
        assert_int_equal(milli_of(a->terms.max, "nvidia.com/gpu"), 500);
    }
}

static void test_an_empty_file_is_no_file(void **state)
{
    (void)state;
    for (const char *const *text = WORDS("", " \n", "# later\n", "---\n", "{}"); *text; text++) {
        AUTO(queue_file_free) struct queue_file *file = parse(*text);
        assert_true(file->is_default && file->root.submit.admits_all);
        assert_string_equal(file->partition, "default");
    }
}

static void test_errors(void **state)
{
    (void)state;
    static const struct {
        const char *text, *message;
    } cases[] = {
        {QUEUES "  - {name: a\n  - name: b", "line 5: bad YAML"},
        {PARTITION "\tqueues: []", "line 3: a tab is used"},
        {"words", "line 1: the file must be a map, not \"words\""},
        {"partition: []",
         "line 1: unknown key \"partition\" in the file; did you mean \"partitions\"?"},
        {"partitions: []", "line 1: there is no partition \"default\""},
        {"partitions: [{name: a}, {name: b}]", "line 1: there is no partition \"default\""},
        {PARTITION "- name: Default", "line 3: there is already a partition \"default\""},
        {PARTITION, "line 2: a partition needs queues"},
        {PARTITION "  queues: {}", "line 3: queues must be a list, not a map"},
        {PARTITION "  preemption: {enabled: 1}",
         "line 3: enabled must be true or false, not \"1\""},
        {PARTITION "  nodesortpolicy: {type: x}",
         "line 3: unknown type \"x\"; expected fair or binpacking"},
        {PARTITION "  nodesortpolicy: {resourceweights: {vcore: -1}}",
         "line 3: the weight of vcore"},
        {QUEUES "  - name: a\n    submitACL: b",
         "line 5: unknown key \"submitACL\" in a queue; did you mean \"submitacl\"?"},
        {QUEUES "  - {name: a, resources: {limit: {}}}",
         "line 4: unknown key \"limit\" in resources; expected guaranteed or max"},
        {QUEUES "  - a", "line 4: a queue must be a map"},
        {QUEUES "  -\n", "a queue must be a map"},
        {QUEUES "  - parent: true", "line 4: a queue needs a name"},
        {QUEUES "  - name: a.b", "line 4: \"a.b\" is not a queue's name"},
        {QUEUES "  - name: 007", "line 4: name is read as the number 7; put it in quotes"},
        {QUEUES "  - name: a\n  - name: A", "line 5: there is already a queue root.a"},
        {QUEUES "  - name: root\n    resources: {max: {vcore: 1}}",
         "line 5: root may not set resources"},
        {QUEUES "  - {name: a, adminacl: a b c}", "line 4: adminacl has more than one space"},
        {QUEUES "  - {name: a, submitacl: [a]}", "line 4: submitacl must be text, not a list"},
        {QUEUES "  - {name: a, maxapplications: -1}",
         "line 4: maxapplications must be a whole number"},
        {QUEUES "  - {name: a, properties: {a: {b: c}}}",
         "line 4: the property \"a\" must be text"},
        {QUEUES "  - {name: a, resources: {max: {memory: 1GB}}}",
         "line 4: memory must be an amount"},
        {QUEUES "  - {name: a, resources: {max: {vcore: -1}}}", "line 4: vcore must be an amount"},
        {QUEUES "  - {name: a, resources: {max: {vcore: 1 0}}}", "line 4: vcore must be an amount"},
        {QUEUES "  - {name: a, resources: {max: {memory: 512m}}}", "line 4: memory is in bytes"},
        {QUEUES
         "  - name: a\n    resources:\n      max: {vcore: 1}\n      guaranteed: {vcore: 1500m}",
         "line 7: root.a is guaranteed 1.5 cpu, but its max is 1 cpu"},
        {QUEUES "  - {name: a, resources: {max: {memory: 1Gi}}, queues: [{name: b, queues: [\n"
                "    {name: c, resources: {max: {memory: 2Gi}}}]}]}",
         "line 5: root.a.b.c has a max of 2Gi memory, but the max of root.a is 1Gi memory"},
        {QUEUES "  - {name: a, resources: {guaranteed: {pods: 3}}, queues: [\n"
                "    {name: b, queues: [{name: c, resources: {guaranteed: {pods: 2}}}]},\n"
                "    {name: d, resources: {guaranteed: {pods: 2}}}]}",
         "line 4: root.a is guaranteed 3 pods, but the queues below it 4 pods in all"},
        {QUEUES "  - {name: a, resources: {max: {pods: 1}}, queues: [\n"
                "    {name: b, resources: {guaranteed: {pods: 2}}}]}",
         "line 4: root.a has queues below it that are guaranteed 2 pods, but the max of root.a is "
         "1 pods"},
        {QUEUES "  - {name: a, maxapplications: 1, queues: [\n    {name: b, maxapplications: 2}]}",
         "line 5: root.a.b needs a maxapplications of at most 1, that of root.a"},
        {QUEUES "  - {name: a, maxapplications: 1, queues: [{name: b}]}",
         "line 4: root.a.b needs a maxapplications"},

        {LIMITS("") "{maxapplications: 1}]}", "line 5: a limit needs users or groups"},
        {LIMITS("") "{users: [u]}]}", "line 5: a limit needs maxresources or maxapplications"},
        {LIMITS("") "{users: u}]}", "line 5: users must be a list"},
        {LIMITS("") "{users: [[u]], maxapplications: 1}]}", "line 5: a name must be text"},
        {LIMITS("") "{users: [u], maxresources: {pods: 0}}]}",
         "line 5: maxresources needs an amount above 0"},
        {LIMITS("") "{users: [1u], maxapplications: 1}]}", "line 5: \"1u\" is not a user's name"},
        {LIMITS("") "{groups: [a/b], maxapplications: 1}]}",
         "line 5: \"a/b\" is not a group's name"},
        {LIMITS("") "{users: [u, u], maxapplications: 1}]}",
         "line 5: user \"u\" already has a limit"},
        {LIMITS("") "{users: ['*', u], maxapplications: 1}]}",
         "line 5: user \"u\" must come before"},
        {LIMITS("") "{groups: ['*'], maxapplications: 1}]}",
         "line 5: a limit for the group \"*\" needs"},
        {LIMITS("maxapplications: 1,") "{users: [u], maxapplications: 2}]}",
         "line 5: a limit of 2 applications is over"},
        {LIMITS("resources: {max: {pods: 1}},") "{users: [u], maxresources: {pods: 2}}]}",
         "line 5: a limit of 2 pods is over the max of root.a, 1 pods"},
        {LIMITS("") "{users: [u], maxresources: {pods: 2}}]}\n  limits: [{users: ['*'], "
                    "maxresources: {pods: 1}}]",
         "line 5: user \"u\" is allowed 2 pods here, but only 1 pods in root"},
        {LIMITS("") "{groups: [g], maxapplications: 2}]}\n  limits: [{groups: [g], "
                    "maxapplications: 1}]",
         "line 5: group \"g\" needs a maxapplications of at most 1, its limit in root"},
        {QUEUES "  - {name: root, limits: [{users: [u], maxapplications: 1}]}\n"
                "  limits: [{users: [u], maxapplications: 2}]",
         "line 5: the partition's limits differ from those of root"},

        {RULE("{name: provide}"), "line 5: unknown name \"provide\"; did you mean \"provided\"?"},
        {RULE("{create: true}"), "line 5: a placement rule needs a name"},
        {RULE("{name: tag}"), "line 5: a tag rule needs a value"},
        {RULE("{name: user, parent: team}"), "line 5: a placement rule must be a map"},
        {RULE("{name: fixed, value: a..b}"), "line 5: \"a..b\" is not a queue's path"},
        {RULE("{name: fixed, value: root.leaf, parent: {name: user}}"),
         "line 5: root.leaf is a whole path"},
        {RULE("{name: fixed, value: team}"), "line 5: root.team is a parent"},
        {RULE("{name: fixed, value: gone}"), "line 5: there is no queue root.gone"},
        {RULE("{name: fixed, value: leaf.a, create: true}"), "line 5: root.leaf is a leaf"},
        {RULE("name: user\n    parent: {name: fixed, value: leaf}"), "line 6: root.leaf is a leaf"},
        {RULE("{name: user, filter: {type: block}}"), "line 5: unknown type \"block\""},
        {RULE("{name: user, filter: {users: [a b]}}"), "line 5: \"a b\" is neither a name nor"},
        {RULE("{name: user, filter: {groups: ['(a']}}"), "line 5: bad regular expression \"(a\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i].text, cases[i].message);
}

static void test_sizes_are_capped(void **state)
{
    (void)state;
    static const struct {
        const char *head, *before_number, *after_number, *closing, *tail;
        int count;
        const char *message;
    } cases[] = {
        {"queues: [", "{name: q", ", queues: [", "]}", "]", 32, "nested more than 32 deep"},
        {"queues: [", "{name: q", "},", "", "]", 20001, "more than 20000 queues"},
        {"queues: [{name: a, resources: {max: {", "r", ": 1,", "", "}}}]", 65,
         "more than 64 kinds"},
        {"placementrules: [", "{name: user, value: v", "},", "", "]\n  queues: []", 1001,
         "more than 1000 placement rules"},
        {"placementrules: [", "{name: user, value: v", ", parent: ", "}", "]\n  queues: []", 33,
         "rules are nested"},
        {"placementrules: [", "{name: user, filter: {users: [^", "]}},", "", "]\n  queues: []", 101,
         "more than 100 regular"},
        {"", "# ", " and so on, and so on\n", "", "", 200000, "the file is over 4 MiB"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer text = {0};
        buffer_printf(&text, PARTITION "  %s", cases[i].head);
        for (int n = 0; n < cases[i].count; n++)
            buffer_printf(&text, "%s%d%s", cases[i].before_number, n, cases[i].after_number);
        for (int n = 0; n < cases[i].count; n++)
            buffer_puts(&text, cases[i].closing);
        buffer_puts(&text, cases[i].tail);
        assert_refused(text.bytes, cases[i].message);
    }
}

static void test_remarks(void **state)
{
    (void)state;
    static const struct {
        const char *text, *remark;
    } cases[] = {
        {QUEUES "  - name: a\n- name: gpu", "line 5: the partition \"gpu\" has no effect"},
        {QUEUES "  - name: a\n  nodesortpolicy: {type: binpacking, resourceweights: {vcore: 4.0}}",
         "line 5: nodesortpolicy has no effect"},
        {QUEUES "  - name: a\n  usergroupresolver: {type: ldap}",
         "line 5: usergroupresolver has no effect"},
        {QUEUES "  - name: a\n  preemption: {quotapreemptionenabled: true}",
         "line 5: quotapreemptionenabled has no"},
        {QUEUES "  - {name: a, properties: {quota.preemption.delay: 1s}}",
         "line 4: quota.preemption.delay has no"},
        {QUEUES "  - {name: a, properties: {priority.ofset: 1}}",
         "has no effect; did you mean \"priority.offset\"?"},
        {QUEUES "  - {name: root, childtemplate: {properties: {preemption.delay: 5}}, queues: "
                "[{name: a}]}",
         "line 4: preemption.delay must be a time above zero, such as 1m30s, not \"5\", so the "
         "default holds"},
        {QUEUES "  - {name: a, childtemplate: {maxapplications: 1}}",
         "line 4: childtemplate has no effect on root.a"},
        {QUEUES "  - {name: a, submitacl: 'u,*'}", "line 4: * has no effect in submitacl"},
        {QUEUES "  - {name: a, resources: {max: {cpu: 1, vcore: 2}}}",
         "line 4: cpu has no effect beside vcore"},
        {QUEUES "  - {name: a, resources: {max: {nvidia.com/gpumem: 16Gi}}}",
         "did you mean 16384?"},
        {RULE("{name: tag, value: namespaces}"), "line 5: no pod has the tag \"namespaces\""},
        {RULE("{name: user, filter: {users: [a, b.*]}}"),
         "line 5: \"b.*\" is a regular expression only if"},
        {RULE("{name: user, create: true, parent: {name: fixed, value: gone}}"),
         "line 5: there is no queue root.gone"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(queue_file_free) struct queue_file *file = parse(cases[i].text);
        assert_int_equal(file->remarks.count, 1);
        assert_contains(file->remarks.items[0], cases[i].remark);
    }
}

static void test_delays(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t delay_ms; /* 0 for the default */
    } cases[] = {{"1m30s", 90000}, {"1.5h", 5400000},
                 {"250ms", 250},   {"+1us", 1},
                 {"0s", 0},        {"-1s", 0},
                 {"10", 0},        {"s", 0},
                 {"1d", 0},        {"9999999999999999999999999h", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text =
            xasprintf(QUEUES "  - {name: a, properties: {preemption.delay: %s}}", cases[i].text);
        AUTO(queue_file_free) struct queue_file *file = parse(text);
        const struct queue_terms *terms = &find(file, "root.a")->terms;
        assert_int_equal(terms->preemption_delay_ms, cases[i].delay_ms ? cases[i].delay_ms : 30000);
        assert_int_equal(terms->sets_preemption_delay, cases[i].delay_ms > 0);
    }
}

static void test_inheritance(void **state)
{
    (void)state;
    AUTO(queue_file_free)
    struct queue_file *file = parse(
        QUEUES
        "  - name: a\n"
        "    properties: {application.sort.policy: fair, application.sort.priority: disabled,\n"
        "      priority.policy: fence, priority.offset: -5, preemption.policy: disabled,\n"
        "      preemption.delay: 5s}\n"
        "    queues:\n"
        "    - name: heir\n"
        "    - {name: own, properties: {application.sort.policy: fifo, preemption.policy: Fence},\n"
        "       queues: [{name: below}]}\n");
    const struct queue_terms *a = &find(file, "root.a")->terms;
    assert_true(a->fences_priority && a->priority_offset == -5 && a->properties);

    const struct queue_terms *heir = &find(file, "root.a.heir")->terms;
    assert_true(heir->sorts_fairly && heir->ignores_priority && heir->preemption_delay_ms == 5000);
    assert_true(!heir->fences_priority && heir->priority_offset == 0 && !heir->properties);
    assert_int_equal(heir->preemption, PREEMPTION_POLICY_DISABLED);

    assert_int_equal(find(file, "root.a.own")->terms.preemption, PREEMPTION_POLICY_FENCE);
    const struct queue_terms *below = &find(file, "root.a.own.below")->terms;
    assert_true(!below->sorts_fairly && below->preemption == PREEMPTION_POLICY_DEFAULT);
}

static void test_the_nearest_template_applies(void **state)
{
    (void)state;
    AUTO(queue_file_free)
    struct queue_file *file = parse(
        QUEUES
        "  - name: root\n"
        "    childtemplate: {resources: {max: {vcore: 1}}, properties: {priority.offset: 3}}\n"
        "    queues:\n"
        "    - {name: a, parent: true, childtemplate: {}, properties: {preemption.delay: 1s}}\n"
        "    - {name: b, parent: true, childtemplate: {maxapplications: 2}}\n");
    const struct queue_terms *a = &find(file, "root.a")->template;
    assert_true(milli_of(a->max, "cpu") == 1000 && a->priority_offset == 3);
    assert_int_equal(a->preemption_delay_ms, 1000);

    const struct queue_terms *b = &find(file, "root.b")->template;
    assert_true(b->max.count == 0 && b->priority_offset == 0 && b->max_applications == 2);
}

static void test_limits(void **state)
{
    (void)state;
    AUTO(queue_file_free)
    struct queue_file *file =
        parse(LIMITS("") "{users: [boss], maxapplications: 9}]}\n"
                         "  limits:\n"
                         "  - {limit: text, users: [boss], maxapplications: 9}\n"
                         "  - {users: [u, '*'], groups: [g], maxapplications: 1}\n");
    assert_int_equal(file->root.limits.count, 3);
    const struct limit *limits = file->root.limits.items;
    assert_string_equal(limits[0].label, "text");
    assert_true(limits[1].users.count == 1 && limits[1].groups.count == 1);
    assert_true(limits[2].users.count == 1 && limits[2].groups.count == 0);
    assert_true(texts_contain(limits[2].users, "*") && limits[2].max_applications == 1);

    AUTO(queue_file_free)
    struct queue_file *twice =
        parse(QUEUES "  - {name: root, limits: [{users: [u], maxresources: {vcore: 1}}]}\n"
                     "  limits: [{maxresources: {vcore: 1}, users: [u]}]");
    assert_int_equal(twice->root.limits.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spellings_of_one_file),
        cmocka_unit_test(test_an_empty_file_is_no_file),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_sizes_are_capped),
        cmocka_unit_test(test_remarks),
        cmocka_unit_test(test_delays),
        cmocka_unit_test(test_inheritance),
        cmocka_unit_test(test_the_nearest_template_applies),
        cmocka_unit_test(test_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
