/* What a set of evictions costs. */
#pragma once

#include "engine/decision.h"
#include "engine/query.h"

/* Compared field by field, as kube-scheduler does; lower is better. */
struct cost {
    int64_t budgets_broken;
    int64_t unwilling; /* victims that ask to be spared */
    int64_t top_priority, priority_sum, evictions;
    int64_t minus_start_ms; /* of the longest-running victim of the top priority */
    int64_t elsewhere;      /* than the node that the pod was promised */
};

struct cost cost_of_nothing(const struct query *query, const struct host *host);
void cost_add(struct cost *cost, const struct victim *victim);
int cost_compare(const struct cost *a, const struct cost *b);

/* No choice among `suspects` that makes room for the pod costs less. Reorders them. */
struct cost cost_floor(const struct query *query, const struct host *host,
                       struct victims *suspects);

/* A pod that has not started counts as the latest to. */
int64_t pod_start_ms(const struct pod *pod);
bool pod_holds_card(const struct pod *pod, symbol uuid);
