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

static bool reservation_yields(const struct claimant *claimant, struct standing standing,
                               const struct hold *hold)
{
    return standing.is_begun || (standing.ends_ms && standing.ends_ms <= hold->needed_ms) ||
           (!hold->node_name && hold->seniority < standing.seniority) ||
           would_borrow(claimant, hold);
}

uint64_t seniority_of(const struct cluster *cluster, const struct pod *pod)
{
    const struct hold *hold = cluster_get(cluster, KIND_HOLD, pod->meta.key);
    return hold ? hold->seniority : 0;
}

void promises_set_aside(const struct claimant *claimant, struct standing standing)
{
    struct cluster *cluster = claimant->cluster;

    /* All are judged before any is taken out, which changes how its queue stands. */
    AUTO_VEC VEC(const struct hold *) yielding = {0};
    FOR_EACH (each, cluster->promised) {
        const struct hold *hold = *each;
        if (hold->pod->priority < claimant->pod->priority ||
            (hold->purpose == HOLD_RESERVED && reservation_yields(claimant, standing, hold)))
            VEC_PUSH(yielding, hold);
    }
    FOR_EACH (hold, yielding)
        cluster_remove(cluster, KIND_HOLD, (*hold)->meta.key);
}

symbol promised_node_of(const struct cluster *cluster, const struct pod *pod)
{
    const struct hold *hold = cluster_get(cluster, KIND_HOLD, pod->meta.key);
    if (hold)
        return hold->purpose == HOLD_RESERVED ? NULL : hold->node_name;
    return pod->waiting ? pod->waiting->nominated_node : NULL;
}
