/* What the engine answers. */
#pragma once

#include "engine/queue/limits.h"
#include "engine/refusal.h"
#include "model/host.h"

/* How a gang stands that was decided as a whole. */
struct gang_shortfall {
    const char *name; /* NULL if the decision is about one pod */
    bool has_group;
    int64_t minimum;
    int64_t present, waiting; /* members that have a node, and that want one */
    int64_t fitting;          /* more that could be placed together */
    const char *topology_key;
};

/* Why no node fits. A node counts under each reason of the first filter that refuses it. */
struct diagnosis {
    const struct pod *pod; /* that the counts are about; of a gang, the first that was left out */
    struct refusal objection; /* if the pod is refused as a whole, the counts are empty */
    struct refusal quota;     /* if one is why the pod waits, so that more nodes would not help */
    const char *device_doubt; /* what berth could not judge of some devices, or NULL */
    uint32_t nodes;
    uint32_t by_reason[VENDOR_COUNT][REASON_NODE_COUNT];
    uint32_t lacking[RESOURCE_MAX_PER_POD];
    unsigned cures;       /* the set of `enum change` that could help */
    bool could_fit_later; /* on some node, as other pods leave it */
    int64_t due_ms;       /* when time alone could, or 0 */

    struct queue_refusal queue; /* set if a queue is why the pod waits */
    struct gang_shortfall gang;
    const struct hold *reservation; /* if that is all that keeps it off a node */
    const char *queue_path;         /* of its own queue, or NULL */
    size_t place;                   /* in that queue's line, from 1; for the caller to fill in */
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
    struct device_choices devices;
};

struct victim {
    const struct pod *pod;
    const struct hold *hold; /* if it is not bound, and need only give this up */
    bool leaving;            /* it takes no eviction */
};

enum preemption_outcome {
    PREEMPTION_NOT_TRIED, /* not asked for, or there is nobody that it could evict */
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
    bool awaits_binds; /* one could make a pod evictable, or lift a queue over its guarantee */
    bool was_given_up; /* and so only taken to be useless */
};

struct holds {
    const struct hold **items;
    size_t count;
};

struct decision {
    struct placement placement;
    struct diagnosis diagnosis; /* if there is no placement */
    struct preemption preemption;

    /* Of a job: where each member goes, at once or when the victims are gone. The placement is the
     * first's. These are not in the cluster. */
    struct holds holds;
    const struct hold *stand_in; /* whose room the pod takes over, or NULL */
};

/* What explains a refusal, with its texts in the arena. Its pods and holds are still borrowed. */
struct decision decision_copy(struct arena *arena, const struct decision *decision);
