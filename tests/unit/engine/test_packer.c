/* What the packer learns, forgets and recovers. */
#include "engine/engine.h"
#include "engine/packing/appraisal.h"
#include "objects.h"
#include "unit.h"

enum {
    NODES = 40,
    CARDS = 4
};

static struct cluster *idle_cluster(void)
{
    struct cluster *cluster = cluster_new();
    for (int i = 0; i < NODES; i++) {
        AUTO_FREE char *name = xasprintf("n%d", i);
        AUTO_FREE char *text = node_text(name, CARDS);
        put_text(cluster, "%s", text);
    }
    return cluster;
}

static const struct pod *put_share(struct cluster *cluster, int number, int mib)
{
    AUTO_FREE char *name = xasprintf("p%d", number);
    AUTO_FREE char *limits = xasprintf("'nvidia.com/gpu':'1','nvidia.com/gpumem':'%d'", mib);
    AUTO_FREE char *text = pod_text(name, name, limits, "");
    return put_text(cluster, "%s", text);
}

static const struct pod *put_bound_share(struct cluster *cluster, int number, int mib)
{
    int node = number % NODES;
    return put_text(
        cluster,
        "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p%d','namespace':'default',"
        "'annotations':{'berth.dev/allocation':'[{`container`:`c`,`uuid`:`n%d-%d`,"
        "`memoryMiB`:%d,`cores`:0}]'}},'spec':{'nodeName':'n%d','containers':[{'name':"
        "'c','resources':{'limits':{'nvidia.com/gpu':'1','nvidia.com/gpumem':'%d'}}}]}}",
        number, node, number / NODES, mib, node, mib);
}

static float worth_of_gap(const struct packer *packer, size_t percent)
{
    const struct prices *prices = packer_prices(packer, VENDOR_NVIDIA);
    assert_non_null(prices);
    return prices->gaps.worth[CLASS_UNSHARED + 1][percent];
}

static void a_restart_recovers_the_same_prices(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = idle_cluster();
    AUTO(packer_free) struct packer *before = packer_new(cluster);
    const struct pod *last = NULL;
    for (int i = 0; i < NODES * CARDS; i++)
        packer_note_arrival(before, last = put_bound_share(cluster, i, i % 3 ? 300 : 550));
    for (uint64_t epoch = packer_epoch(before); packer_epoch(before) == epoch;)
        packer_note_placement(before, last);

    AUTO(packer_free) struct packer *after = packer_new(cluster);
    assert_null(packer_prices(after, VENDOR_NVIDIA));
    packer_recall(after, (struct pod_list){0});
    assert_true(worth_of_gap(after, 30) > 10 * worth_of_gap(after, 29));
    for (size_t percent = 0; percent <= WHOLE_GAP; percent++)
        assert_true(worth_of_gap(before, percent) == worth_of_gap(after, percent));
}

static void neither_decisions_nor_repeats_teach_anything(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = idle_cluster();
    AUTO(engine_free) struct engine *engine = engine_new(cluster, (struct engine_settings){0});
    const struct pod *same = put_share(cluster, 0, 300);
    for (int i = 1; i <= 100; i++) {
        assert_non_null(engine_decide(engine, put_share(cluster, i, 300), NULL)->placement.host);
        packer_note_arrival(engine_packer(engine), same);
    }
    assert_null(packer_prices(engine_packer(engine), VENDOR_NVIDIA));
}

static void prices_follow_a_new_mix_and_change_seldom(void **state)
{
    (void)state;
    enum {
        FIRST = 500,
        ALL = 3 * MIX_SLOTS
    };
    AUTO(cluster_free) struct cluster *cluster = idle_cluster();
    AUTO(packer_free) struct packer *packer = packer_new(cluster);
    for (int i = 0; i < FIRST; i++)
        packer_note_arrival(packer, put_share(cluster, i, 300));
    assert_true(worth_of_gap(packer, 30) > 0.3F);

    /* Gaps of 30 will be left beside each of these, with almost nothing to fill them. */
    for (int i = FIRST; i < ALL; i++) {
        const struct pod *pod = put_share(cluster, i, 700);
        packer_note_arrival(packer, pod);
        cluster_remove(cluster, KIND_POD, pod->meta.key);
    }
    assert_true(worth_of_gap(packer, 30) < 0.05F);
    assert_in_range(packer_epoch(packer), 2, ALL / NODES);
}

/* Whether the constraint of a pod that names that many models comes to have a price. */
static bool learns_of_models(int count)
{
    AUTO(cluster_free) struct cluster *cluster = idle_cluster();
    AUTO(packer_free) struct packer *packer = packer_new(cluster);
    SCOPED(buffer_free) struct buffer models = {0};
    for (int i = 0; i < count; i++)
        buffer_printf(&models, "m%d,", i);
    for (int i = 0; i < 40; i++)
        packer_note_arrival(
            packer,
            put_text(cluster,
                     "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p%d','annotations':"
                     "{'nvidia.com/nouse-gputype':'%s'}},'spec':{'containers':[{'name':'c',"
                     "'resources':{'limits':{'nvidia.com/gpu':'1'}}}]}}",
                     i, models.bytes));
    return packer_prices(packer, VENDOR_NVIDIA)->scarcities[0].pod;
}

static void an_elaborate_constraint_is_not_tried_for_other_pods(void **state)
{
    (void)state;
    assert_true(learns_of_models(32));
    assert_false(learns_of_models(33));
}

/* Else the free cards add up to less than none, and a price is 0 / 0. */
static void stray_memory_and_an_unknown_holder_take_a_card_once(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    put_text(cluster,
             "{'apiVersion':'v1','kind':'Node','metadata':{'name':'n','annotations':"
             "{'berth.dev/inventory':'[{`uuid`:`u`,`index`:0,`vendor`:`nvidia`,`model`:`T4`,"
             "`memoryMiB`:1000,`strayMiB`:1000,`slots`:4,`healthy`:true}]'}},"
             "'status':{'allocatable':{'nvidia.com/gpu':'4'}}}");
    AUTO_FREE char *text = pod_text("p", "u", "'nvidia.com/gpu':'1'", "'nodeName':'n'");
    put_text(cluster, "%s", text);
    struct gpu_totals totals = cluster_gpu_totals(cluster, VENDOR_NVIDIA);
    assert_int_equal(totals.cards, 1);
    assert_int_equal(totals.taken_milli, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_recovers_the_same_prices),
        cmocka_unit_test(neither_decisions_nor_repeats_teach_anything),
        cmocka_unit_test(prices_follow_a_new_mix_and_change_seldom),
        cmocka_unit_test(an_elaborate_constraint_is_not_tried_for_other_pods),
        cmocka_unit_test(stray_memory_and_an_unknown_holder_take_a_card_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
