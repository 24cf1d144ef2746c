/* Which nominations and reservations a job must leave alone. */
#pragma once

#include "engine/preempt/rights.h"

/* What entitles a job to room that is reserved for another. Zeroed, nothing does. */
struct standing {
    int64_t ends_ms;    /* by when it will have ended */
    uint64_t seniority; /* of its own reservation */
    bool is_begun;
};

/* Takes out, inside a trial, those that give way to the job: any of a lower priority; a
 * reservation that is not needed before the job ends; one for a queue that would borrow, if the
 * job's own is owed; one of quota alone that was made after the job's own, so that no two wait for
 * each other; and, if the job has begun, every reservation. */
void promises_set_aside(const struct claimant *claimant, struct standing standing);

/* That of the pod's reservation, or 0. */
uint64_t seniority_of(const struct cluster *cluster, const struct pod *pod);

/* Where the pod has a hold or was nominated, or NULL. */
symbol promised_node_of(const struct cluster *cluster, const struct pod *pod);
