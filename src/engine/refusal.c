#include "engine/refusal.h"

#include "model/change.h"

/* With no default, so that the compiler asks about a new reason. */
unsigned reason_cures(enum reason reason)
{
    switch (reason) {
    case REASON_RESIDENT_UNREADABLE:
    case REASON_PORTS:
    case REASON_INSUFFICIENT:
    case REASON_HOLDERS_UNKNOWN:
    case REASON_CARD_COUNT:
    case REASON_CARD_SLOTS:
    case REASON_CARD_MEMORY:
    case REASON_CARD_CORES:
    case REASON_CARD_NUMA:
    case REASON_DISK_CONFLICT:
        return CHANGE_NODE | CHANGE_ROOM;
    case REASON_CLAIM_IN_USE:
    case REASON_ATTACH_LIMIT:
    case REASON_NO_STORAGE:
    case REASON_NO_VOLUME: /* a hold may have chosen the volume */
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_STORAGE;
    case REASON_VOLUME_AFFINITY:
    case REASON_VOLUME_GONE:
    case REASON_VOLUME_ZONE:
        return CHANGE_NODE | CHANGE_STORAGE;
    case REASON_SPREAD:
    case REASON_POD_AFFINITY:
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_ARRIVAL | CHANGE_NAMESPACE;
    case REASON_POD_ANTI_AFFINITY:
    case REASON_EXISTING_ANTI_AFFINITY:
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_NAMESPACE;
    case REASON_ALIGN_CONTAINER:
    case REASON_ALIGN_POD:
    case REASON_ZONES_LAG:
    case REASON_ZONES_UNREADABLE:
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_ZONES | CHANGE_KIND_STATE;
    case REASON_QUOTA:
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_QUOTA | CHANGE_KIND_STATE;
    case REASON_QUEUE_FULL:
    case REASON_QUEUE_LIMIT:
        return CHANGE_NODE | CHANGE_ROOM;
    case REASON_QUOTA_UNKNOWN:
        return CHANGE_NODE | CHANGE_QUOTA | CHANGE_KIND_STATE;
    case REASON_CLAIM_MISSING:
    case REASON_CLAIM_NOT_MADE:
    case REASON_CLAIM_NOT_OWNED:
    case REASON_CLAIM_LOST:
    case REASON_CLAIM_DELETING:
    case REASON_CLAIM_UNBOUND:
    case REASON_VOLUME_MISSING:
        return CHANGE_STORAGE;
    case REASON_FLAWED: /* the flaw may be a claim's, or a class's */
        return CHANGE_STORAGE | CHANGE_DEVICES;
    case REASON_NO_DEVICES:
    case REASON_DEVICES_ELSEWHERE:
    case REASON_DEVICES_TOO_HARD:
    case REASON_DEVICES_UNSURE:
        return CHANGE_NODE | CHANGE_ROOM | CHANGE_DEVICES;
    case REASON_DEVICE_CLAIM:
    case REASON_DEVICES_UNSUPPORTED:
    case REASON_SELECTOR:
        return CHANGE_ROOM | CHANGE_DEVICES | CHANGE_DEVICE_CLAIM;
    case REASON_KIND_UNREAD:
        return CHANGE_KIND_STATE;
    case REASON_TERMS_CONFLICT:
    case REASON_GATED:
    case REASON_UNSUPPORTED:
    case REASON_COUNT_IMPLIED:
    case REASON_QUEUE_REJECTED:
    case REASON_GROUP_MISSING:
    case REASON_GANG_INCOMPLETE:
        return 0; /* only a change to the pod itself, to its gang or to the queues */
    case REASON_NONE:
    case REASON_NOT_NAMED:
    case REASON_NODE_UNREADABLE:
    case REASON_CORDONED:
    case REASON_TAINT:
    case REASON_NODE_AFFINITY:
    case REASON_AGENT_STOPPED:
    case REASON_NO_SHARES:
    case REASON_CARDS_UNKNOWN:
    case REASON_INVENTORY_UNREADABLE:
    case REASON_UNDER_HAMI:
    case REASON_CARD_UNHEALTHY:
    case REASON_CARD_CORDONED:
    case REASON_CARD_MODEL:
    case REASON_CARD_UUID:
    case REASON_CARD_MIG:
    case REASON_SPREAD_LABEL:
    case REASON_GANG_DOMAIN:
    case REASON_NO_NODES:
        break;
    }
    return CHANGE_NODE;
}

bool refusal_is_of_room(const struct refusal *refusal)
{
    switch (refusal->reason) {
    case REASON_INSUFFICIENT:
    case REASON_CARD_COUNT:
    case REASON_CARD_MEMORY:
    case REASON_CARD_CORES:
        return refusal->asked <= refusal->total;
    case REASON_ALIGN_CONTAINER:
    case REASON_ALIGN_POD:
        return refusal->zone.misfit != MISFIT_WIDTH;
    case REASON_CARD_SLOTS:
    case REASON_CARD_NUMA:
    case REASON_HOLDERS_UNKNOWN:
    case REASON_PORTS:
    case REASON_DISK_CONFLICT:
    case REASON_CLAIM_IN_USE:
    case REASON_ATTACH_LIMIT:
    case REASON_SPREAD:
    case REASON_POD_ANTI_AFFINITY:
    case REASON_EXISTING_ANTI_AFFINITY:
        return true;
    default:
        return false;
    }
}

void refuse(struct judgement *judgement, struct refusal refusal)
{
    assert(refusal.reason > REASON_NONE && refusal.reason < REASON_NODE_COUNT);

    judgement->verdict.reasons |= reason_bit(refusal.reason);
    if (judgement->details)
        VEC_PUSH(*judgement->details, refusal);
}

void refuse_for_good(struct judgement *judgement, struct refusal refusal)
{
    refuse(judgement, refusal);
    judgement->verdict.hopeless = true;
}
