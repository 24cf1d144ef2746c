#include "engine/engine.h"
#include "objects.h"
#include "unit.h"

enum {
    CARDS = 8,
    CONTAINERS = 4
};

struct scene {
    int scores[CARDS][CARDS]; /* of the lower index */
    int numa[CARDS], memory_mib[CARDS];
    bool healthy[CARDS], is_numa_bound;
    int inits, containers;
    int counts[CONTAINERS], percents[CONTAINERS];
    int quota_mib; /* 0 for none */
    const char *policy;
};

/* The cards of each container, as bits. */
struct outcome {
    bool fits;
    unsigned cards[CONTAINERS];
    int64_t charged_mib;
};

static struct scene random_scene(struct dice *dice, int containers)
{
    struct scene scene = {.containers = containers};
    scene.inits = roll(dice, containers);
    scene.is_numa_bound = one_in(dice, 2);
    scene.policy = WORDS("binpack", "spread", "numa", "topology-aware")[roll(dice, 4)];
    for (int a = 0; a < CARDS; a++) {
        scene.numa[a] = roll(dice, 2);
        scene.memory_mib[a] = 1000 * (1 + roll(dice, 2));
        scene.healthy[a] = !one_in(dice, 6);
        for (int b = 0; b < a; b++)
            scene.scores[a][b] = 100 * roll(dice, 4);
    }
    for (int i = 0; i < containers; i++) {
        scene.counts[i] = 1 + roll(dice, 4);
        scene.percents[i] = one_in(dice, 2) ? 100 : 10 * (3 + roll(dice, 5));
    }
    return scene;
}

static void put_node(struct cluster *cluster, const struct scene *scene, bool has_links)
{
    SCOPED(buffer_free) struct buffer cards = {0};
    for (int a = 0; a < CARDS; a++) {
        buffer_printf(&cards,
                      "%s{`uuid`:`%d`,`index`:%d,`vendor`:`nvidia`,`memoryMiB`:%d,`numa`:%d,"
                      "`slots`:4,`healthy`:%s,`links`:`",
                      a ? "," : "", a, a, scene->memory_mib[a], scene->numa[a],
                      scene->healthy[a] ? "true" : "false");
        for (int b = 0; has_links && b < a; b++)
            buffer_printf(&cards, "%s%d:%d", b ? "," : "", b, scene->scores[a][b]);
        buffer_puts(&cards, "`}");
    }
    put_text(cluster,
             "{'apiVersion':'v1','kind':'Node','metadata':{'name':'n','annotations':"
             "{'berth.dev/inventory':'[%s]'}},"
             "'status':{'allocatable':{'pods':'9','nvidia.com/gpu':'32'}}}",
             cards.bytes);
}

static const struct pod *put_pod(struct cluster *cluster, const struct scene *scene)
{
    SCOPED(buffer_free) struct buffer inits = {0}, apps = {0};
    for (int i = 0; i < scene->containers; i++) {
        struct buffer *list = i < scene->inits ? &inits : &apps;
        buffer_printf(list,
                      "%s{'name':'%d','resources':{'limits':"
                      "{'nvidia.com/gpu':'%d','nvidia.com/gpumem-percentage':'%d'}}}",
                      list->length ? "," : "", i, scene->counts[i], scene->percents[i]);
    }
    return put_text(cluster,
                    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p','namespace':'default',"
                    "'annotations':{'nvidia.com/numa-bind':'%d',"
                    "'hami.io/gpu-scheduler-policy':'%s'}},"
                    "'spec':{'initContainers':[%s],'containers':[%s]}}",
                    scene->is_numa_bound, scene->policy, buffer_text(&inits), apps.bytes);
}

static struct outcome read_outcome(const struct scene *scene, const struct placement *placement)
{
    struct outcome outcome = {.fits = placement->host != NULL};
    int running_mib[CARDS] = {0}, init_mib[CARDS] = {0};
    FOR_EACH (grant, placement->allocation) {
        int container = *grant->container->text - '0', card = *grant->uuid->text - '0';
        outcome.cards[container] |= 1U << card;
        if (container < scene->inits)
            init_mib[card] = GREATER(init_mib[card], grant->memory_mib);
        else
            running_mib[card] += grant->memory_mib;
    }
    for (int card = 0; card < CARDS; card++) {
        check(running_mib[card] <= scene->memory_mib[card], "card %d is overfull", card);
        outcome.charged_mib += GREATER(running_mib[card], init_mib[card]);
    }
    return outcome;
}

static struct outcome decide(const struct scene *scene, bool has_links)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    AUTO(engine_free) struct engine *engine = engine_new(cluster, (struct engine_settings){0});
    put_node(cluster, scene, has_links);
    if (scene->quota_mib)
        put_text(cluster,
                 "{'apiVersion':'v1','kind':'ResourceQuota','metadata':{'name':'q',"
                 "'namespace':'default'},'spec':{'hard':{'limits.nvidia.com/gpumem':'%d'}}}",
                 scene->quota_mib);
    return read_outcome(scene, &engine_decide(engine, put_pod(cluster, scene), NULL)->placement);
}

/* -1 if those cards cannot serve the container. */
static int strength_of(const struct scene *scene, int container, unsigned cards)
{
    if (__builtin_popcount(cards) != scene->counts[container])
        return -1;
    int sum = 0;
    for (int a = 0; a < CARDS; a++) {
        if (!(cards >> a & 1))
            continue;
        if (!scene->healthy[a] ||
            (scene->is_numa_bound && scene->numa[a] != scene->numa[__builtin_ctz(cards)]))
            return -1;
        for (int b = 0; b < a; b++)
            sum += cards >> b & 1 ? scene->scores[a][b] : 0;
    }
    return sum;
}

static void run_one_container(struct dice *dice)
{
    struct scene scene = random_scene(dice, 1);
    int best = -1;
    for (unsigned cards = 1; cards < 1U << CARDS; cards++)
        best = GREATER(best, strength_of(&scene, 0, cards));
    int found = strength_of(&scene, 0, decide(&scene, true).cards[0]);
    check(found == best, "the links add up to %d, and could to %d", found, best);
}

static void test_a_container_gets_the_best_linked_cards(void **state)
{
    (void)state;
    run_seeds(300, run_one_container);
}

static void run_several_containers(struct dice *dice)
{
    struct scene scene = random_scene(dice, 1 + roll(dice, CONTAINERS));
    if (one_in(dice, 2))
        scene.quota_mib = (int)decide(&scene, false).charged_mib * (8 + roll(dice, 3)) / 10;
    struct outcome linked = decide(&scene, true);
    check(linked.fits == decide(&scene, false).fits, "links changed whether the pod fits");
    check(!scene.quota_mib || linked.charged_mib <= scene.quota_mib, "the quota is passed");
    for (int i = 0; linked.fits && i < scene.containers; i++)
        check(strength_of(&scene, i, linked.cards[i]) >= 0, "container %d has wrong cards", i);
}

static void test_links_never_change_whether_a_pod_fits(void **state)
{
    (void)state;
    run_seeds(1000, run_several_containers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_container_gets_the_best_linked_cards),
        cmocka_unit_test(test_links_never_change_whether_a_pod_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
