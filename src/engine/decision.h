/* What the engine answers. */
#pragma once

#include "engine/refusal.h"
#include "model/host.h"

/* Why no node fits. A node counts under each reason of the first filter that refuses it. */
struct diagnosis {
    struct refusal objection; /* if the pod is refused as a whole, the counts are empty */
    struct refusal quota;     /* if one is why the pod waits, so that more nodes would not help */
    uint32_t nodes;
    uint32_t by_reason[VENDOR_COUNT][REASON_NODE_COUNT];
    uint32_t lacking[RESOURCE_MAX_PER_POD];
    unsigned cures; /* the set of `enum change` that could help */
};

/* Whether the pod waits because berth cannot judge it, and not because it does not fit. */
static inline bool diagnosis_is_unsure(const struct diagnosis *diagnosis)
{
    return reason_is_berths(diagnosis->objection.reason) ||
           diagnosis->quota.reason == REASON_QUOTA_UNKNOWN;
}

struct placement {
    const struct host *host; /* NULL if there is none */
    struct allocation allocation;
    struct volume_choices volumes;
};

struct victim {
    const struct pod *pod;
    const struct hold *hold; /* if it is not bound, and need only give this up */
    bool leaving;            /* it takes no eviction */
};

enum preemption_outcome {
    PREEMPTION_NOT_TRIED, /* not asked for, or no pod has a lower priority */
    PREEMPTION_FORBIDDEN, /* by the pod's preemptionPolicy */
    PREEMPTION_BLIND,     /* disruption budgets cannot be read */
    PREEMPTION_USELESS,
    PREEMPTION_FOUND,
};

struct preemption {
    enum preemption_outcome outcome;
    struct placement placement;  /* once the victims are gone */
    SPAN(struct victim) victims; /* in order of name */
    size_t evictions;            /* the victims that are not leaving yet */
    int budgets_broken;
    bool awaits_binds; /* a lower priority is on its way to a node, and is not yet evictable */
};

struct decision {
    struct placement placement;
    struct diagnosis diagnosis; /* if there is no placement */
    struct preemption preemption;
};
