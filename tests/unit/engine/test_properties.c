#include "engine/engine.h"
#include "objects.h"
#include "unit.h"

enum {
    PODS = 14
};

static const struct map NO_ORDERS;
static const struct preemption_terms TERMS = {.ordered = &NO_ORDERS};
static size_t placements_seen, preemptions_seen, quota_refusals_seen;

static void change_quota(struct dice *dice, struct cluster *cluster)
{
    AUTO_FREE char *text = random_quota_text(dice, roll(dice, WORLD_QUOTAS), 1);
    const struct object *quota = put_text(cluster, "%s", text);
    AUTO_FREE char *key = xstrdup(quota->key);
    if (one_in(dice, 2))
        cluster_remove(cluster, KIND_QUOTA, key);
}

static void change_something(struct dice *dice, struct cluster *cluster)
{
    int node = roll(dice, WORLD_NODES), number = roll(dice, PODS), label = roll(dice, 3);
    bool is_node = one_in(dice, 4);
    AUTO_FREE char *key = is_node ? xasprintf("n%d", node) : xasprintf("default/p%d", number);
    AUTO_FREE char *text =
        is_node
            ? random_node_text(dice, node, 1)
            : random_pod_text(&(struct pod_recipe){number, .spec_seed = dice->state, .node = node,
                                                   .label = label, .has_deadline = label == 0});
    if (one_in(dice, 6))
        cluster_remove(cluster, is_node ? KIND_NODE : KIND_POD, key);
    else
        put_text(cluster, "%s", text);
}

static char *describe_decision(struct engine *engine, const struct pod *pod)
{
    const struct decision *decision = engine_decide(engine, pod, &TERMS);
    const struct placement *placement = &decision->placement;
    struct buffer out = {0};
    FOR_EACH (host, *engine_feasible(engine))
        buffer_printf(&out, "fits %s; ", (*host)->name->text);
    if (placement->host)
        buffer_printf(&out, "goes to %s ", placement->host->name->text);
    allocation_write(&(struct json_writer){.out = &out}, NULL, placement->allocation);
    for (enum reason reason = 0; reason < REASON_NODE_COUNT; reason++)
        buffer_printf(&out, " %u", decision->diagnosis.by_reason[0][reason]);
    buffer_printf(&out, "; quota: asked %d, free %d", (int)decision->diagnosis.quota.asked,
                  (int)decision->diagnosis.quota.free);
    FOR_EACH (victim, decision->preemption.victims)
        buffer_printf(&out, "; evicts %s", victim->pod->meta.key);
    return buffer_take(&out);
}

/* `spared` may be NULL. */
static bool fits_without(struct cluster *cluster, const struct pod *pod,
                         const struct preemption *preemption, const struct victim *spared)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(cluster);
    FOR_EACH (victim, preemption->victims)
        if (victim != spared)
            cluster_remove(cluster, KIND_POD, victim->pod->meta.key);

    AUTO(engine_free) struct engine *engine = engine_new(cluster, (struct engine_settings){0});
    AUTO_VEC struct refusals refusals = {0};
    struct refusal objection =
        engine_inspect(engine, pod, &preemption->placement.host, 1, &refusals);
    return !objection.reason && refusals.count == 0;
}

static void check_preemption(struct cluster *cluster, const struct pod *pod,
                             const struct preemption *preemption)
{
    preemptions_seen++;
    check(fits_without(cluster, pod, preemption, NULL), "the evictions do not make the pod fit");
    FOR_EACH (victim, preemption->victims) {
        check(victim->pod->priority < pod->priority, "%s is not of lower priority",
              victim->pod->meta.key);
        check(!fits_without(cluster, pod, preemption, victim), "%s need not go",
              victim->pod->meta.key);
    }
}

static void run_decisions(struct dice *dice)
{
    enum {
        SHAPES = 6
    };
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    AUTO(engine_free) struct engine *seasoned = engine_new(cluster, (struct engine_settings){0});
    const struct pod *pods[SHAPES];
    for (int i = 0; i < SHAPES; i++) {
        int label = roll(dice, 3);
        AUTO_FREE char *text =
            random_pod_text(&(struct pod_recipe){PODS + i, .spec_seed = dice->state, .node = -1,
                                                 .label = label, .has_deadline = label == 0});
        pods[i] = put_text(cluster, "%s", text);
    }

    for (int step = 0; step < 60; step++) {
        (one_in(dice, 8) ? change_quota : change_something)(dice, cluster);
        const struct pod *pod = pods[roll(dice, SHAPES)];
        AUTO(engine_free) struct engine *fresh = engine_new(cluster, (struct engine_settings){0});
        AUTO_FREE char *before = describe_cluster(cluster);
        AUTO_FREE char *found = describe_decision(seasoned, pod),
                       *expected = describe_decision(fresh, pod);
        AUTO_FREE char *after = describe_cluster(cluster);
        check(text_equal(found, expected), "a fresh engine says\n%s\nbut a seasoned one\n%s",
              expected, found);
        check(text_equal(before, after), "deciding changed the cluster");

        const struct decision *decision = engine_decide(fresh, pod, &TERMS);
        quota_refusals_seen += decision->diagnosis.quota.reason == REASON_QUOTA;
        placements_seen += decision->placement.host != NULL;
        if (decision->preemption.outcome == PREEMPTION_FOUND)
            check_preemption(cluster, pod, &decision->preemption);
    }
}

static void test_memos_change_no_answer_and_no_victim_is_needless(void **state)
{
    (void)state;
    run_seeds(100, run_decisions);
    assert_true(placements_seen > 0 && preemptions_seen > 0 && quota_refusals_seen > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_memos_change_no_answer_and_no_victim_is_needless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
