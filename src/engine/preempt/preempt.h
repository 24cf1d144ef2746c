/* Finding the cheapest set of pods whose going would make room. */
#pragma once

#include "engine/decision.h"
#include "engine/preempt/cost.h"
#include "engine/query.h"

struct hosts {
    const struct host **items;
    size_t count, capacity;
};

/* What the searches for one job's members share, which bounds their sum. Zeroed, it is new. */
struct pursuit {
    int64_t effort;            /* in pods looked at */
    const struct shape *shape; /* of the last thorough search, or NULL */
    struct cost standard;      /* that it found */
    size_t position;           /* of the last node chosen */
};

/* If so, no more victims are found for it. */
bool pursuit_is_spent(const struct pursuit *pursuit);

/* Why there is no point in a search or, if there is, PREEMPTION_USELESS. */
enum preemption_outcome preemption_check(const struct claimant *claimant,
                                         const struct preemption_terms *terms);

/* `candidates` are the nodes where eviction might help. Leaves the cluster as it was. */
struct preemption preemption_find(struct query *query, const struct hosts *candidates);
