#include "model/change.h"

#include "model/budget.h"
#include "model/host.h"
#include "model/queue/sources.h"
#include "model/quota/quota.h"

static const struct pod *resident_or_null(const struct object *object)
{
    const struct pod *pod = (const struct pod *)object;
    return pod && pod_is_resident(pod) ? pod : NULL;
}

static unsigned pod_changes(const struct pod *old, const struct pod *new)
{
    if (!old || !new)
        return (old ? CHANGE_ROOM : 0) | (new ? CHANGE_ARRIVAL : 0);
    if (!text_equal(old->meta.uid, new->meta.uid) || old->node_name != new->node_name ||
        !labels_equal(old->meta.labels, new->meta.labels))
        return CHANGE_ROOM | CHANGE_ARRIVAL;

    /* A pod that starts to terminate leaves the count of topology spread. */
    bool holds_the_same = resources_equal(&old->shape->resources, &new->shape->resources) &&
                          SPAN_EQUAL(old->allocation, new->allocation) &&
                          scope_traits_equal(old->traits, new->traits) &&
                          membership_equal(old->membership, new->membership) &&
                          pod_is_unreadable(old) == pod_is_unreadable(new) &&
                          !old->meta.deleted_ms == !new->meta.deleted_ms &&
                          old->recorded_queue == new->recorded_queue;
    return holds_the_same ? 0 : CHANGE_ROOM;
}

/* A topology's fingerprint may be ahead of the pods' watch. */
static unsigned roll_changes(const struct pod *old, const struct pod *new)
{
    bool advances =
        new && (!old || old->running != new->running || old->started_ms != new->started_ms);
    return advances ? CHANGE_ZONES : 0;
}

static symbol terms_identity(const struct object *tenant)
{
    return tenant ? ((const struct tenant *)tenant)->identity : NULL;
}

/* Its selector is not compared: a change to that is rare, and its status follows. */
static unsigned budget_changes(const struct budget *old, const struct budget *new)
{
    return old && (!new || new->disruptions_allowed > old->disruptions_allowed) ? CHANGE_BUDGET : 0;
}

static unsigned device_claim_changes(const struct device_claim *old, const struct device_claim *new)
{
    bool may_free = old && (!new || old->grants.count > new->grants.count ||
                            !text_equal(old->meta.uid, new->meta.uid));
    for (size_t i = 0; old && !may_free && i < old->grants.count; i++)
        may_free = !text_equal(old->grants.items[i].id, new->grants.items[i].id);

    /* What it gives up counts in a queue, too. */
    return CHANGE_DEVICE_CLAIM | (may_free ? CHANGE_DEVICES | CHANGE_ROOM : 0);
}

unsigned changes_between(const struct object *old, const struct object *new)
{
    if (!old && !new)
        return 0;

    bool both = old && new;
    switch ((old ? old : new)->kind) {
    case KIND_NODE:
        return both && !node_differs((const struct node *)old, (const struct node *)new)
                   ? 0
                   : CHANGE_NODE;
    case KIND_POD:
        return pod_changes(resident_or_null(old), resident_or_null(new)) |
               roll_changes(resident_or_null(old), resident_or_null(new));
    case KIND_TOPOLOGY:
        return CHANGE_ZONES;
    case KIND_HOLD:
        return (old ? CHANGE_ROOM : 0) | (new ? CHANGE_ARRIVAL : 0);
    case KIND_NAMESPACE:
        return (both && labels_equal(old->labels, new->labels) ? 0 : CHANGE_NAMESPACE) |
               (terms_identity(old) == terms_identity(new) ? 0 : CHANGE_QUEUES);
    case KIND_OWN_QUEUES:
    case KIND_YUNIKORN_QUEUES:
        return CHANGE_QUEUES;
    case KIND_BUDGET:
        return budget_changes((const struct budget *)old, (const struct budget *)new);
    case KIND_QUOTA:
        return quota_differs((const struct quota *)old, (const struct quota *)new) ? CHANGE_QUOTA
                                                                                   : 0;
    case KIND_DEVICE_CLASS:
    case KIND_DEVICE_SLICE:
        return CHANGE_DEVICES;
    case KIND_DEVICE_CLAIM:
        return device_claim_changes((const struct device_claim *)old,
                                    (const struct device_claim *)new);
    case KIND_CLAIM:
    case KIND_VOLUME:
    case KIND_STORAGE_CLASS:
    case KIND_CSI_NODE:
    case KIND_CSI_DRIVER:
    case KIND_CSI_CAPACITY:
    case KIND_ATTACHMENT:
        return CHANGE_STORAGE;
    default:
        return 0;
    }
}
