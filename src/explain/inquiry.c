#include "explain/inquiry.h"

#include <inttypes.h>
#include <string.h>

#include "explain/message.h"
#include "model/dra/template.h"

void inquiry_free(struct inquiry *inquiry)
{
    engine_free(inquiry->engine);
    FOR_EACH (object, inquiry->kept)
        object_release(*object);
    VEC_FREE(inquiry->kept);
    map_free(&inquiry->places);
    arena_free(&inquiry->arena);
}

const char *inquiry_amount(struct inquiry *inquiry, const char *resource, int64_t amount)
{
    SCOPED(buffer_free) struct buffer text = {0};
    message_put_amount(&text, resource, amount);
    return arena_strdup(&inquiry->arena, text.bytes);
}

const char *inquiry_age(struct inquiry *inquiry, int64_t then_ms)
{
    int64_t seconds = GREATER(inquiry->now_ms - then_ms, 0) / 1000, minutes = seconds / 60;
    if (then_ms == 0)
        return "an unknown time";
    if (minutes < 2)
        return inquiry_text(inquiry, "%" PRId64 " s", seconds);
    if (minutes < 120)
        return inquiry_text(inquiry, "%" PRId64 " min", minutes);
    int64_t hours = minutes / 60;
    return hours < 48 ? inquiry_text(inquiry, "%" PRId64 " h", hours)
                      : inquiry_text(inquiry, "%" PRId64 " days", hours / 24);
}

struct owner inquiry_owner(struct inquiry *inquiry, const struct pod *pod)
{
    return owner_of(&inquiry->arena, inquiry->records, records_of(inquiry->records, &pod->meta));
}

const void *inquiry_keep(struct inquiry *inquiry, const struct object *object)
{
    VEC_PUSH(inquiry->kept, object_retain(object));
    return object;
}

/* The claims from its templates enter the cluster, where they take nothing until it is placed. */
static const struct pod *with_claims(struct cluster *cluster, const struct pod *pod)
{
    SCOPED(arena_free) struct arena arena = {0};
    FOR_EACH (use, pod->claims) {
        const struct tree *tree = claim_imagine(&arena, cluster, pod, use);
        if (!tree)
            continue;
        AUTO(object_release)
        const struct object *claim = object_decode(&cluster->catalog, KIND_DEVICE_CLAIM, tree);
        cluster_put(cluster, claim);
    }
    return pod;
}

const struct pod *inquiry_imagine(struct inquiry *inquiry, const struct tree *tree)
{
    const struct object *object = object_decode(&inquiry->cluster->catalog, KIND_POD, tree);
    VEC_PUSH(inquiry->kept, object);
    return with_claims(inquiry->cluster, (const struct pod *)object);
}

const struct pod *inquiry_imagine_as(struct inquiry *inquiry, const struct tree *template,
                                     const char *ns, const char *name)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *pod = template && template->type == TREE_MAP ? tree_copy(&arena, template)
                                                              : tree_new(&arena, TREE_MAP, NULL, 0);
    struct tree *metadata = tree_ensure_at(&arena, pod, "metadata");
    tree_set_text(&arena, metadata, "namespace", ns);
    tree_set_text(&arena, metadata, "name", name);
    tree_remove(tree_ensure_at(&arena, pod, "spec"), "nodeName");
    tree_remove(pod, "status");
    return inquiry_imagine(inquiry, pod);
}

struct waiter {
    const struct pod *pod;
    const struct queue *queue;
    size_t place;
};

static int compare_waiters(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    if (a->queue != b->queue)
        return strcmp(a->queue->path, b->queue->path);
    return (a->queue->terms.ignores_priority ? pod_compare_age : pod_compare_urgency)(a->pod,
                                                                                      b->pod);
}

static void count_places(struct inquiry *inquiry)
{
    const struct map *pods = &inquiry->cluster->objects[KIND_POD];
    SPAN(struct waiter) waiters = {arena_alloc(&inquiry->arena, pods->count, sizeof(struct waiter)),
                                   0};
    MAP_FOR_EACH (const struct pod, pod, pods) {
        bool waits = pod_is_pending(pod) && engine_queues(engine_settings(inquiry->engine), pod);
        const struct queue *queue = waits ? queue_books_seat(inquiry->cluster, pod).queue : NULL;
        if (queue)
            waiters.items[waiters.count++] = (struct waiter){pod, queue, 1};
    }
    SORT(waiters, compare_waiters);
    FOR_EACH (waiter, waiters) {
        if (waiter > waiters.items && waiter[-1].queue == waiter->queue)
            waiter->place += waiter[-1].place;
        map_put(&inquiry->places, waiter->pod->meta.key, waiter);
    }
}

size_t inquiry_place_in_line(struct inquiry *inquiry, const struct pod *pod)
{
    if (inquiry->places.count == 0)
        count_places(inquiry);
    const struct waiter *waiter = map_get(&inquiry->places, pod->meta.key);
    return waiter ? waiter->place : 0;
}

bool inquiry_fits(struct inquiry *inquiry, const struct pod *pod)
{
    return engine_decide(inquiry->engine, pod, NULL)->placement.host;
}

bool inquiry_fits_on(struct inquiry *inquiry, const struct pod *pod, const struct host *host)
{
    AUTO_VEC struct refusals refusals = {0};
    return !engine_inspect(inquiry->engine, pod, &host, 1, &refusals).reason && refusals.count == 0;
}

const struct hold *inquiry_place(struct inquiry *inquiry, const struct pod *pod)
{
    struct placement placement = engine_decide(inquiry->engine, pod, NULL)->placement;
    if (!placement.host)
        return NULL;
    const struct hold *hold = hold_with_devices(
        hold_new(HOLD_BINDING, pod, placement.host->name, placement.allocation, placement.volumes),
        placement.devices);
    cluster_put(inquiry->cluster, &hold->meta);
    object_release(&hold->meta);
    return hold;
}

/* A pod's own hold draws it to that node. */
const struct hold *inquiry_place_on(struct inquiry *inquiry, const struct pod *pod,
                                    const struct host *host)
{
    AUTO(object_release)
    const struct object *lure =
        &hold_new(HOLD_BINDING, pod, host->name, (struct allocation){0}, (struct volume_choices){0})
             ->meta;
    cluster_put(inquiry->cluster, lure);
    return inquiry_place(inquiry, pod);
}

void inquiry_remove(struct inquiry *inquiry, const struct pod *pod)
{
    assert(inquiry->cluster->open_trials > 0); /* which keeps the pod alive */

    cluster_remove(inquiry->cluster, KIND_HOLD, pod->meta.key);
    cluster_remove(inquiry->cluster, KIND_POD, pod->meta.key);
    FOR_EACH (use, pod->claims) /* those made from templates go with a pod that has run */
        if (use->template_name && use->key && pod->node_name)
            cluster_remove(inquiry->cluster, KIND_DEVICE_CLAIM, use->key->text);
}

void inquiry_set_cordon(struct inquiry *inquiry, const struct host *host, bool cordoned)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct tree *stored = record_tree(records_of(inquiry->records, &host->node->meta));
    struct tree *node = tree_copy(&arena, stored), *spec = tree_ensure_at(&arena, node, "spec");
    tree_set(spec, "unschedulable", tree_new(&arena, TREE_BOOL, "", 0))->truth = cordoned;

    struct tree *taints = tree_set(spec, "taints", tree_new(&arena, TREE_LIST, NULL, 0));
    TREE_FOR_EACH (taint, tree_at(stored, "spec.taints"))
        if (!tree_is_at(taint, "key", CORDON_TAINT))
            tree_append(taints, NULL, tree_copy(&arena, taint));

    AUTO(object_release)
    const struct object *changed = object_decode(&inquiry->cluster->catalog, KIND_NODE, node);
    cluster_put(inquiry->cluster, changed);
}
