/* A JSON list of what a tenant can make, added to cluster.yaml. Each pod that waits is decided
 * twice, with the same answer; one that is placed has the cards that it asked for. */
#include "engine/engine.h"
#include "format/file.h"
#include "fuzz.h"

enum {
    MOST_OBJECTS = 8
};

static struct arena scenery_arena;

static int keep(void *scenery, const struct tree *item, struct error *err)
{
    (void)err;
    tree_append(scenery, NULL, tree_copy(&scenery_arena, item));
    return 0;
}

static const struct tree *read_scenery(void)
{
    static struct tree *scenery;
    if (!scenery) {
        scenery = tree_new(&scenery_arena, TREE_LIST, NULL, 1);
        assert(file_read_items(FUZZ_DIRECTORY "/cluster.yaml",
                               &(struct item_sink){keep, .context = scenery},
                               &(struct error){0}) == 0);
    }
    return scenery;
}

static void put(struct cluster *cluster, const struct tree *tree, bool is_tenants)
{
    enum kind kind;
    if (!kind_of(tree, &kind) || (is_tenants && !KINDS[kind].namespaced)) {
        assert(is_tenants);
        return;
    }
    AUTO(object_release) const struct object *object = object_decode(&cluster->catalog, kind, tree);
    assert(is_tenants || object->fault.soundness == SOUND);
    if (*object->name)
        cluster_put(cluster, object);
}

static void check_cards(const struct pod *pod, const struct placement *placement)
{
    const struct inventory *inventory = &placement->host->node->inventory;
    size_t asked = 0;
    FOR_EACH (ask, pod->shape->gpus.asks)
        asked += inventory->modes[ask->vendor] == GPUS_BY_CARD ? (size_t)ask->count : 0;
    assert(placement->allocation.count == asked);
    FOR_EACH (grant, placement->allocation) {
        const struct card *card = inventory_find(inventory, grant->uuid);
        assert(card && card->healthy && grant->memory_mib <= card->memory_mib);
    }
}

static void decide(struct engine *engine, const struct pod *pod)
{
    const struct preemption_terms terms = {.ordered = &(struct map){0}};
    struct decision first = *engine_decide_job(engine, pod, &terms, false);
    const struct decision *second = engine_decide_job(engine, pod, &terms, false);
    assert(first.placement.host == second->placement.host);
    assert(first.preemption.victims.count == second->preemption.victims.count);
    if (second->placement.host && !pod->membership->gang)
        check_cards(pod, &second->placement);
}

void fuzz_tenant(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    const struct tree *objects = fuzz_parse_json(arena, bytes);
    if (!objects || objects->count > MOST_OBJECTS)
        return;

    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    struct engine_settings settings = {.live = true,
                                       .scheduler_names = {(const char *[]){"berth"}, 1}};
    AUTO(engine_free) struct engine *engine = engine_new(cluster, settings);
    TREE_FOR_EACH (object, read_scenery())
        put(cluster, object, false);
    TREE_FOR_EACH (object, objects)
        put(cluster, object, true);

    AUTO_VEC struct pod_list waiting = {0};
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD])
        if (pod_is_pending(pod))
            VEC_PUSH(waiting, pod);
    FOR_EACH (pod, waiting)
        decide(engine, *pod);
}
