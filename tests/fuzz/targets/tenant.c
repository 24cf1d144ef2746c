/* A JSON list of what a tenant can make, added to cluster.yaml. The packer learns from it and sets
 * prices that are numbers. Each pod that waits is decided twice, with the same answer; one that is
 * placed has the cards that it asked for, and one that is not is told why. */
#include <math.h>

#include "engine/engine.h"
#include "engine/packing/appraisal.h"
#include "explain/message.h"
#include "format/file.h"
#include "fuzz.h"

#define CROWD_POD                                                                                  \
    "{\"metadata\":{\"name\":\"crowd-%d\"},\"spec\":{\"containers\":[{\"name\":\"c\","             \
    "\"resources\":{\"limits\":{\"cpu\":1,\"nvidia.com/gpu\":%d,\"nvidia.com/gpumem\":%d}}}]}}"

enum {
    MOST_OBJECTS = 8,
    CROWD = 16 + MOST_OBJECTS /* enough for prices, whichever of them the input displaces */
};

/* Made once, since that takes longer than most inputs. Each input is a trial on it. */
static struct {
    struct cluster *cluster;
    const struct pod *crowd[CROWD]; /* that only the packer sees */
} scenery;

static int put_scenery(void *context, const struct tree *tree, struct error *err)
{
    (void)context, (void)err;
    enum kind kind;
    assert(kind_of(tree, &kind));
    AUTO(object_release)
    const struct object *object = object_decode(&scenery.cluster->catalog, kind, tree);
    assert(object->fault.soundness == SOUND);
    cluster_put(scenery.cluster, object);
    return 0;
}

static void make_scenery(struct arena *arena)
{
    scenery.cluster = cluster_new();
    assert(file_read_items(FUZZ_DIRECTORY "/cluster.yaml", &(struct item_sink){.item = put_scenery},
                           &(struct error){0}) == 0);
    for (int i = 0; i < CROWD; i++) {
        const char *text = arena_printf(arena, CROWD_POD, i, 1 + i % 2, i % 2 ? 0 : 14000);
        scenery.crowd[i] = (const struct pod *)object_decode(&scenery.cluster->catalog, KIND_POD,
                                                             fuzz_parse_json(arena, text));
    }
}

static void put_tenants(const struct tree *tree)
{
    enum kind kind;
    if (!kind_of(tree, &kind) || !KINDS[kind].namespaced)
        return;
    AUTO(object_release)
    const struct object *object = object_decode(&scenery.cluster->catalog, kind, tree);
    if (*object->name)
        cluster_put(scenery.cluster, object);
}

static void set_prices(struct packer *packer, struct pod_list waiting)
{
    AUTO_VEC struct pod_list seen = {0};
    for (size_t i = 0; i < CROWD; i++)
        VEC_PUSH(seen, scenery.crowd[i]);
    FOR_EACH (pod, waiting)
        VEC_PUSH(seen, *pod);
    packer_recall(packer, seen);

    assert(packer_prices(packer, VENDOR_NVIDIA));
    FOR_EACH (host, scenery.cluster->nodes)
        assert(isfinite(packer_appraise(packer, *host)->worth));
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
    if (second->placement.host || second->holds.count > 0)
        return;

    SCOPED(buffer_free) struct buffer message = {0};
    message_put_decision(&message, scenery.cluster, pod, second);
    assert(message.length > 0);
}

void fuzz_tenant(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    const struct tree *objects = fuzz_parse_json(arena, bytes);
    if (!objects || objects->count > MOST_OBJECTS)
        return;
    if (!scenery.cluster)
        make_scenery(arena);

    SCOPED(trial_undo) struct trial trial = trial_begin(scenery.cluster);
    TREE_FOR_EACH (object, objects)
        put_tenants(object);

    AUTO_VEC struct pod_list waiting = {0};
    bool has_asks = false;
    MAP_FOR_EACH (const struct pod, pod, &scenery.cluster->objects[KIND_POD]) {
        if (pod_is_pending(pod))
            VEC_PUSH(waiting, pod);
        has_asks |= pod->shape->gpus.asks.count > 0 && !text_equal(pod->meta.name, "resident");
    }

    struct engine_settings settings = {.live = true,
                                       .scheduler_names = {(const char *[]){"berth"}, 1}};
    AUTO(engine_free) struct engine *engine = engine_new(scenery.cluster, settings);
    if (has_asks) /* prices take longer than all the rest */
        set_prices(engine_packer(engine), waiting);
    SORT(waiting, object_compare_keys);
    FOR_EACH (pod, waiting)
        decide(engine, *pod);
}
