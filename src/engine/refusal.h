/* Why a pod does not fit, as data. explain/ makes the text. */
#pragma once

#include "model/gpu/vendor.h"
#include "model/kind.h"
#include "model/resources.h"
#include "model/taint.h"

enum reason {
    REASON_NONE,

    /* Of a node. */
    REASON_NOT_NAMED,
    REASON_NODE_UNREADABLE,
    REASON_RESIDENT_UNREADABLE,
    REASON_CORDONED,
    REASON_TAINT,
    REASON_NODE_AFFINITY,
    REASON_PORTS,
    REASON_INSUFFICIENT, /* of the resources in the verdict's `lacking` */
    REASON_AGENT_STOPPED,
    REASON_NO_SHARES,
    REASON_CARDS_UNKNOWN,
    REASON_INVENTORY_UNREADABLE,
    REASON_UNDER_HAMI,
    REASON_HOLDERS_UNKNOWN,
    REASON_CARD_COUNT,
    REASON_CARD_UNHEALTHY,
    REASON_CARD_CORDONED,
    REASON_CARD_MODEL,
    REASON_CARD_UUID,
    REASON_CARD_MIG,
    REASON_CARD_SLOTS,
    REASON_CARD_MEMORY,
    REASON_CARD_CORES,
    REASON_CARD_NUMA,
    REASON_DISK_CONFLICT,
    REASON_CLAIM_IN_USE,
    REASON_ATTACH_LIMIT,
    REASON_NO_VOLUME,
    REASON_VOLUME_AFFINITY,
    REASON_NO_STORAGE,
    REASON_VOLUME_GONE,
    REASON_VOLUME_ZONE,
    REASON_SPREAD,
    REASON_SPREAD_LABEL,
    REASON_POD_AFFINITY,
    REASON_POD_ANTI_AFFINITY,
    REASON_EXISTING_ANTI_AFFINITY,
    REASON_ALIGN_CONTAINER,
    REASON_ALIGN_POD,
    REASON_ZONES_LAG,
    REASON_ZONES_UNREADABLE,
    REASON_NO_DEVICES,
    REASON_DEVICES_ELSEWHERE,
    REASON_DEVICES_TOO_HARD,
    REASON_DEVICES_UNSURE,
    REASON_GANG_DOMAIN,
    REASON_QUEUE_FULL,    /* on this node's cards; the subject is the queue */
    REASON_QUOTA,         /* the blocker's cap on the subject is `total`; `free` may be negative */
    REASON_QUOTA_UNKNOWN, /* the blocker is flawed or, if there is none, quotas are unread */
    REASON_NODE_COUNT,

    /* Of the pod, on any node. */
    REASON_TERMS_CONFLICT = REASON_NODE_COUNT,
    REASON_CLAIM_MISSING,
    REASON_CLAIM_NOT_MADE,
    REASON_CLAIM_NOT_OWNED,
    REASON_CLAIM_LOST,
    REASON_CLAIM_DELETING,
    REASON_CLAIM_UNBOUND,
    REASON_VOLUME_MISSING,
    REASON_DEVICE_CLAIM, /* the subject says what is amiss with one, or with its class */
    REASON_NO_NODES,
    REASON_GATED,

    /* Of its queue or its gang, whatever nodes there are. */
    REASON_QUEUE_REJECTED,
    REASON_QUEUE_LIMIT,
    REASON_GROUP_MISSING,
    REASON_GANG_INCOMPLETE, /* `asked` more members must exist */

    /* Of berth: it cannot judge the pod, and another node would not help. */
    REASON_FLAWED,
    REASON_UNSUPPORTED,
    REASON_DEVICES_UNSUPPORTED,
    REASON_SELECTOR, /* the subject says whose, and why it cannot be compiled */
    REASON_COUNT_IMPLIED,
    REASON_KIND_UNREAD,
};

/* How a container, or a pod, cannot be aligned. */
enum misfit {
    MISFIT_NONE,
    MISFIT_ROOM,
    MISFIT_WIDTH, /* the subject takes a number of zones that the policy does not allow */
    MISFIT_REUSE,
    MISFIT_MEMORY_GROUP,
    MISFIT_RIVAL, /* it could leave none for the blocker */
    MISFIT_CARDS,
    MISFIT_CARDS_APART,
};

struct zone_refusal {
    enum misfit misfit;
    symbol container; /* NULL for the pod */
    int32_t id, width;
    int64_t unsettled; /* what may yet be taken of `free` */
};

struct refusal {
    enum reason reason;
    const char *subject;          /* the resource, taint, label or object concerned, if one is */
    const struct object *blocker; /* the object in the way, if one is */
    int64_t asked, free, total;
    const struct taint *taint; /* for REASON_TAINT */
    enum kind kind;            /* for REASON_KIND_UNREAD */
    struct zone_refusal zone;  /* for REASON_ALIGN_ */
};

/* All that is kept of the judgement of one node. Zeroed, it means that the pod fits. */
struct verdict {
    uint64_t reasons;
    uint32_t lacking; /* by position in the pod's resources */
    uint8_t vendor;   /* whose cards a REASON_CARD_ is about */
    bool hopeless;    /* no eviction could help */
};

_Static_assert(REASON_NODE_COUNT <= 64, "a set of reasons is one word");

static inline uint64_t reason_bit(enum reason reason)
{
    return UINT64_C(1) << reason;
}

struct refusals {
    struct refusal *items;
    size_t count, capacity;
};

struct judgement {
    struct verdict verdict;
    struct refusals *details; /* if given, every blocker of every filter is added, not the first */
};

/* For what the node's pods cause, so that evicting some might help. */
void refuse(struct judgement *judgement, struct refusal refusal);

/* For what would hold on an empty node too. */
void refuse_for_good(struct judgement *judgement, struct refusal refusal);

/* The set of `enum change` that could lift a refusal. */
unsigned reason_cures(enum reason reason);

/* Whether evicting pods could lift the refusal. */
bool refusal_is_of_room(const struct refusal *refusal);

static inline bool reason_is_berths(enum reason reason)
{
    return reason >= REASON_FLAWED;
}
