/* Who may evict whom.
 *
 * A pod may evict lower priorities. One that stays within its queue's guarantee may also reclaim:
 * evict equal priorities from queues that borrow. Neither crosses a fence, touches its own
 * application, or takes another queue below its guarantee. So whoever is evicted cannot reclaim in
 * turn: its queue is still at its guarantee. */
#pragma once

#include "engine/decision.h"
#include "engine/settings.h"

struct preemption_terms {
    int64_t now_ms;
    /* Pods, by key, whose eviction was ordered lately, and which the cluster and its disruption
     * budgets may not show yet. */
    const struct map *ordered;
};

/* A job that wants room. Depths are of the queue where its path parts from the other pod's. */
struct claimant {
    struct cluster *cluster;
    const struct engine_settings *settings;
    const struct pod *pod;
    const struct queue *queue; /* NULL if it has none */
    int fence_depth;
    int owed_from,
        owed_until; /* it is within its guarantees from the one depth to before the other */
    int64_t reclaims_from_ms;
};

/* `asked` is what the whole job asks, and is not in the books yet. */
struct claimant claimant_make(struct cluster *cluster, const struct engine_settings *settings,
                              const struct pod *pod, const struct holdings *asked, int64_t now_ms);

/* Whether it has a guarantee to claim against the pods of that queue, or of any if that is NULL. */
bool claimant_is_owed(const struct claimant *claimant, const struct queue *other);

/* Whether it has waited long enough to act on that. */
bool claimant_reclaims(const struct claimant *claimant, int64_t now_ms);

/* Whether it is terminating, or has been told to. */
bool pod_is_leaving(const struct preemption_terms *terms, const struct pod *pod);

struct victims {
    struct victim *items;
    size_t count, capacity;
};

/* Adds a bound pod, and all that must go with it: its gang. False, and adds none, unless each of
 * them may be evicted or is leaving anyway. */
bool victims_add_unit(struct victims *victims, const struct claimant *claimant,
                      const struct preemption_terms *terms, const struct pod *pod,
                      bool reclaims_only);

/* Whether no other queue falls below its guarantee without them. A trial may have removed some. */
bool victims_leave_guarantees(const struct victims *victims, const struct claimant *claimant,
                              const struct preemption_terms *terms);

/* Takes it out of the cluster, or puts it back. To be called inside a trial. */
void victim_take_away(struct cluster *cluster, const struct victim *victim);
void victim_put_back(struct cluster *cluster, const struct victim *victim);

/* For qsort. */
int victim_compare_keys(const void *a, const void *b);
