#include "engine/promises.h"

#include "engine/queue/fairness.h"

static bool would_borrow(const struct claimant *claimant, const struct hold *hold)
{
    if (!claimant_is_owed(claimant, NULL) || hold->pod->priority > claimant->pod->priority)
        return false;
    const struct queue *queue =
        queue_of_resident(claimant->cluster, (struct resident){hold->pod, hold});
    return claimant_is_owed(claimant, queue) && !queue_is_within_guarantee(queue);
}

void promises_set_aside(const struct claimant *claimant, int64_t ends_ms, bool is_begun)
{
    struct cluster *cluster = claimant->cluster;

    /* All are judged before any is taken out, which changes how its queue stands. */
    AUTO_VEC VEC(const struct hold *) yielding = {0};
    FOR_EACH (each, cluster->promised) {
        const struct hold *hold = *each;
        if (hold->pod->priority < claimant->pod->priority ||
            (hold->purpose == HOLD_RESERVED &&
             (is_begun || (ends_ms && ends_ms <= hold->needed_ms) || would_borrow(claimant, hold))))
            VEC_PUSH(yielding, hold);
    }
    FOR_EACH (hold, yielding)
        cluster_remove(cluster, KIND_HOLD, (*hold)->meta.key);
}
