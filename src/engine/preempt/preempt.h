/* Finding the cheapest set of lower-priority pods whose going would make room. */
#pragma once

#include "engine/decision.h"
#include "engine/query.h"

struct preemption_terms {
    int64_t now_ms;
    /* Pods, by key, whose eviction was ordered lately, and which the cluster and its disruption
     * budgets may not show yet. */
    const struct map *ordered;
};

struct hosts {
    const struct host **items;
    size_t count, capacity;
};

/* `candidates` are the nodes where eviction might help. Leaves the cluster as it was. */
struct preemption preemption_find(struct query *query, const struct preemption_terms *terms,
                                  const struct hosts *candidates);

/* The cards and volumes for the pod on a host that passes the filters. */
struct placement placement_on(const struct query *query, const struct host *host);
