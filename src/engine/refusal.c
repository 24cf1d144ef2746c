#include "engine/refusal.h"

#include "model/change.h"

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
    case REASON_FLAWED: /* the flaw may be a claim's */
        return CHANGE_STORAGE;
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
    default:
        return CHANGE_NODE;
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
