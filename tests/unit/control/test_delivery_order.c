/* Any delivery order of the same histories, with duplicates and relists, gives the state that a
 * fresh load of the final objects gives. */
#include "control/control.h"
#include "objects.h"
#include "unit.h"

enum {
    PODS = 10,
    GROUPS = 2,
    OBJECTS = WORLD_NODES + WORLD_QUOTAS + GROUPS + 3 + PODS,
    LONGEST_HISTORY = 8
};

/* `key` is followed by the object's number, unless it is the only one. */
static const struct cast {
    enum kind kind;
    int first, count;
    const char *key;
    char *(*make)(struct dice *dice, int number, int version);
} CASTS[] = {
    {KIND_NODE, 0, WORLD_NODES, "n", random_node_text},
    {KIND_QUOTA, 0, WORLD_QUOTAS, "default/q", random_quota_text},
    {KIND_VOLCANO_GROUP, 0, GROUPS, "default/g", random_group_text},
    {KIND_OWN_QUEUES, 0, 1, "default/" OWN_QUEUES_NAME, random_queues_text},
    {KIND_YUNIKORN_QUEUES, 1, 1, "default/" YUNIKORN_QUEUES_NAME, random_queues_text},
    {KIND_NAMESPACE, 0, 1, "default", random_namespace_text},
    {KIND_POD, 0, PODS, "default/p", NULL},
};

struct history {
    enum kind kind;
    char *key;
    char *versions[LONGEST_HISTORY]; /* NULL where it was deleted */
    int length;
    int delivered;
};

struct world {
    struct history histories[OBJECTS];
};

static void world_free(struct world *world)
{
    for (int i = 0; i < OBJECTS; i++) {
        free(world->histories[i].key);
        for (int j = 0; j < world->histories[i].length; j++)
            free(world->histories[i].versions[j]);
    }
}

/* A pod is created, bound, relabelled, ended, deleted, and created again under the same name. */
static char *next_pod_version(struct dice *dice, struct pod_recipe *pod)
{
    pod->version++;
    if (!pod->spec_seed) {
        *pod = (struct pod_recipe){pod->number, pod->incarnation + 1, pod->version,
                                   dice->state, .node = -1,           .has_team = !one_in(dice, 4)};
    } else if (one_in(dice, 5)) {
        pod->spec_seed = 0;
        return NULL;
    }
    if (pod->node < 0 && !one_in(dice, 3))
        pod->node = roll(dice, WORLD_NODES);
    pod->label = roll(dice, 3);
    pod->finished |= one_in(dice, 6);
    pod->has_deadline |= one_in(dice, 4);
    pod->terminating |= one_in(dice, 8);
    return random_pod_text(pod);
}

static struct history make_history(struct dice *dice, const struct cast *cast, int number)
{
    struct history history = {cast->kind, .length = 1 + roll(dice, LONGEST_HISTORY)};
    struct pod_recipe pod = {.number = number};
    history.key = cast->count == 1 ? xstrdup(cast->key) : xasprintf("%s%d", cast->key, number);
    for (int i = 0; i < history.length; i++) {
        if (!cast->make)
            history.versions[i] = next_pod_version(dice, &pod);
        else if (!one_in(dice, 4))
            history.versions[i] = cast->make(dice, number, i + 1);
    }
    return history;
}

static struct world make_world(struct dice *dice)
{
    struct world world = {0};
    struct history *next = world.histories;
    for (const struct cast *cast = CASTS; cast < CASTS + COUNT_OF(CASTS); cast++)
        for (int i = 0; i < cast->count; i++)
            *next++ = make_history(dice, cast, cast->first + i);
    return world;
}

static struct texts schedulers(void)
{
    static const char *names[] = {"berth"};
    return (struct texts){names, 1};
}

static struct cluster *open_cluster(void)
{
    struct cluster *cluster = cluster_new();
    queue_books_configure(cluster, (struct tenancy){.schedulers = schedulers()});
    return cluster;
}

static void expect_final_state(const struct world *world, struct cluster *cluster)
{
    AUTO(cluster_free) struct cluster *fresh = open_cluster();
    for (int i = 0; i < OBJECTS; i++) {
        const char *last = world->histories[i].versions[world->histories[i].length - 1];
        if (last)
            put_text(fresh, "%s", last);
    }

    AUTO_FREE char *expected = describe_cluster(fresh), *found = describe_cluster(cluster);
    check(text_equal(expected, found), "a fresh load gives\n%s\nbut delivery gave\n%s", expected,
          found);
    check(cluster->catalog.symbols.by_text.count == fresh->catalog.symbols.by_text.count &&
              cluster->catalog.shapes.count == fresh->catalog.shapes.count,
          "symbols or shapes of old versions are still held");
}

static void deliver(struct control *control, struct cluster *cluster, const struct history *history)
{
    const char *text = history->versions[history->delivered - 1];
    AUTO(object_release) const struct object *object = text ? parse_object(cluster, text) : NULL;
    control_step(control,
                 (struct control_event){text ? EVENT_PUT : EVENT_REMOVE, object, history->kind,
                                        .key = history->key},
                 0);
    queue_books_read(cluster); /* which opens them, so that they follow the next change */
}

/* A list skips any number of changes and never mentions a deletion. One that is cut short is
 * followed by another. */
static void relist(struct dice *dice, struct control *control, struct cluster *cluster,
                   struct world *world, enum kind kind)
{
    control_step(control, (struct control_event){EVENT_LIST_BEGIN, .kind = kind}, 0);
    for (int i = 0; i < OBJECTS; i++) {
        struct history *history = &world->histories[i];
        if (one_in(dice, 40)) {
            relist(dice, control, cluster, world, kind);
            return;
        }
        if (history->kind != kind)
            continue;
        history->delivered += roll(dice, history->length - history->delivered + 1);
        if (history->delivered > 0 && history->versions[history->delivered - 1])
            deliver(control, cluster, history);
    }
    control_step(control, (struct control_event){EVENT_LIST_END, .kind = kind}, 0);
}

static bool is_delivered(const struct world *world)
{
    for (int i = 0; i < OBJECTS; i++)
        if (world->histories[i].delivered < world->histories[i].length)
            return false;
    return true;
}

static void run_watches(struct dice *dice)
{
    SCOPED(world_free) struct world world = make_world(dice);
    AUTO(cluster_free) struct cluster *cluster = open_cluster();
    AUTO(control_free)
    struct control *control =
        control_new(cluster, (struct control_settings){.engine.scheduler_names = schedulers()});

    while (!is_delivered(&world)) {
        struct history *history = &world.histories[roll(dice, OBJECTS)];
        if (one_in(dice, 40)) {
            relist(dice, control, cluster, &world, history->kind);
            continue;
        }
        if (history->delivered > 0 && one_in(dice, 30)) /* a replay from an earlier point */
            history->delivered = 1 + roll(dice, history->delivered);
        else if (history->delivered < history->length) /* else the last again */
            history->delivered++;
        deliver(control, cluster, history);
    }
    expect_final_state(&world, cluster);

    size_t pending = 0;
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD])
        pending += pod_is_pending(pod);
    check(control_count(control).ready == pending, "the queue is not the pending pods");
}

static void test_watches_in_any_interleaving(void **state)
{
    (void)state;
    run_seeds(200, run_watches);
}

/* Dumps have no order at all, and no deletions. */
static void run_dumps(struct dice *dice)
{
    SCOPED(world_free) struct world world = make_world(dice);
    AUTO(cluster_free) struct cluster *cluster = open_cluster();
    AUTO_VEC VEC(const char *) shuffled = {0};
    for (int i = 0; i < OBJECTS; i++) {
        const struct history *history = &world.histories[i];
        for (int j = 0; history->versions[history->length - 1] && j < history->length; j++)
            for (int copies = 1 + roll(dice, 2); history->versions[j] && copies > 0; copies--)
                VEC_INSERT(shuffled, (size_t)roll(dice, (int)shuffled.count + 1),
                           history->versions[j]);
    }
    FOR_EACH (text, shuffled) {
        AUTO(object_release) const struct object *object = parse_object(cluster, *text);
        cluster_offer(cluster, object);
        queue_books_read(cluster);
    }
    expect_final_state(&world, cluster);
}

static void test_dumps_in_any_order(void **state)
{
    (void)state;
    run_seeds(60, run_dumps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_watches_in_any_interleaving),
        cmocka_unit_test(test_dumps_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
