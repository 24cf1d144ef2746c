#include "objects.h"
#include "unit.h"

static void put_bound_pod(struct cluster *cluster, const char *phase)
{
    put_text(cluster,
             "{'kind':'Pod','metadata':{'name':'job','annotations':{'berth.dev/allocation':"
             "'[{`container`:`main`,`uuid`:`late-0`}]'}},'spec':{'nodeName':'late','containers':[{'"
             "name':'main',"
             "'resources':{'limits':{'cpu':2,'nvidia.com/gpu':1}}}]},'status':{'phase':'%s'}}",
             phase);
}

static const struct host *put_late_node(struct cluster *cluster)
{
    AUTO_FREE char *text = node_text("late", 1);
    put_text(cluster, "%s", text);
    return cluster_node(cluster, "late");
}

static void test_a_pod_counts_on_a_node_that_arrives_after_it(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    put_bound_pod(cluster, "Running");
    const struct host *host = put_late_node(cluster);
    assert_int_equal(host->used.fixed[RESOURCE_CPU], 2000);
    assert_int_equal(host->ledger.loads.items[0].memory_mib, 1000);
}

/* YUNIKORN-3381. */
static void test_a_pod_that_finishes_before_its_node_arrives_holds_nothing(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    put_bound_pod(cluster, "Running");
    put_bound_pod(cluster, "Succeeded");
    const struct host *host = put_late_node(cluster);
    assert_int_equal(host->residents.count, 0);
    assert_int_equal(host->used.fixed[RESOURCE_CPU], 0);
    assert_int_equal(host_gpu_totals(host, VENDOR_NVIDIA).idle_cards, 1);
}

static void test_a_card_that_drops_out_does_not_free_its_pods_others(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    put_text(cluster,
             "{'kind':'Pod','metadata':{'name':'job','annotations':{'berth.dev/allocation':"
             "'[{`container`:`main`,`uuid`:`late-1`},{`container`:`main`,`uuid`:`late-0`}]'}},"
             "'spec':{'nodeName':'late','containers':[{'name':'main',"
             "'resources':{'limits':{'nvidia.com/gpu':2}}}]}}");
    const struct host *host = put_late_node(cluster);
    assert_int_equal(host->ledger.loads.items[0].holders, 1);
    assert_int_equal(host->ledger.unidentified[VENDOR_NVIDIA], 1);
}

static const struct shape *shape_with(struct cluster *cluster, const char *name, const char *more)
{
    AUTO_FREE char *text = pod_text(name, name, "'cpu':1", more);
    return ((const struct pod *)put_text(cluster, "%s", text))->shape;
}

static void test_replicas_share_a_shape_and_leave_nothing_behind(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    const struct shape *first = shape_with(cluster, "a", "'nodeSelector':{'x':'1'}");
    assert_ptr_equal(shape_with(cluster, "b", "'nodeSelector':{'x':'1'},'nodeName':'n'"), first);
    assert_ptr_not_equal(shape_with(cluster, "c", "'nodeSelector':{'x':'2'}"), first);

    cluster_remove(cluster, KIND_POD, "default/a");
    cluster_remove(cluster, KIND_POD, "default/b");
    cluster_remove(cluster, KIND_POD, "default/c");
    assert_int_equal(cluster->catalog.shapes.count, 0);
    assert_int_equal(cluster->catalog.symbols.by_text.count, 0);
    assert_int_equal(cluster->hosts.count, 0);
}

static void change_something(struct dice *dice, struct cluster *cluster)
{
    int number = roll(dice, 8), node = roll(dice, WORLD_NODES);
    AUTO_FREE char *pod_key = xasprintf("default/p%d", number), *node_key = xasprintf("n%d", node);
    AUTO_FREE char *text = NULL;
    const struct pod *pod = cluster_get(cluster, KIND_POD, pod_key);
    const struct host *host = cluster_node(cluster, node_key);

    int choice = roll(dice, 8);
    if (choice == 0) {
        cluster_remove(cluster, KIND_NODE, node_key);
    } else if (choice == 1) {
        cluster_remove(cluster, one_in(dice, 2) ? KIND_POD : KIND_HOLD, pod_key);
    } else if (choice == 2 && pod && host) {
        const struct hold *hold = hold_new(one_in(dice, 2) ? HOLD_BINDING : HOLD_NOMINATED, pod,
                                           host->name, pod->allocation, (struct volume_choices){0});
        cluster_put(cluster, &hold->meta);
        object_release(&hold->meta);
    } else if (choice <= 4) {
        text = random_node_text(dice, node, roll(dice, 1000));
    } else {
        text = random_pod_text(&(struct pod_recipe){number, .version = roll(dice, 1000),
                                                    .spec_seed = dice->state, .node = node});
    }
    if (text)
        put_text(cluster, "%s", text);
}

static void run_trial(struct dice *dice, struct cluster *cluster, int depth)
{
    AUTO_FREE char *before = describe_cluster(cluster);
    struct trial trial = trial_begin(cluster);
    for (int steps = roll(dice, 8); steps > 0; steps--) {
        if (depth < 3 && one_in(dice, 3))
            run_trial(dice, cluster, depth + 1);
        else
            change_something(dice, cluster);
    }

    AUTO_FREE char *during = describe_cluster(cluster);
    bool keeps = one_in(dice, 2);
    (keeps ? trial_keep : trial_undo)(&trial);
    AUTO_FREE char *after = describe_cluster(cluster);
    check(text_equal(after, keeps ? during : before), "expected\n%s\nbut found\n%s",
          keeps ? during : before, after);
}

static void run_trials(struct dice *dice)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    for (int i = 0; i < 8; i++)
        run_trial(dice, cluster, 0);
    check(cluster->journal.count == 0, "the journal outlived its trials");
}

static void test_trials_nest_and_undo_exactly(void **state)
{
    (void)state;
    run_seeds(100, run_trials);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pod_counts_on_a_node_that_arrives_after_it),
        cmocka_unit_test(test_a_pod_that_finishes_before_its_node_arrives_holds_nothing),
        cmocka_unit_test(test_a_card_that_drops_out_does_not_free_its_pods_others),
        cmocka_unit_test(test_replicas_share_a_shape_and_leave_nothing_behind),
        cmocka_unit_test(test_trials_nest_and_undo_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
