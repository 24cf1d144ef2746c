/* What evictions would do to the cluster's disruption budgets. */
#pragma once

#include "engine/preempt/rights.h"
#include "model/budget.h"
#include "model/cluster.h"

struct allowance {
    const struct budget *budget;
    int64_t allowed, left;
};

struct allowances {
    struct allowance *items;
    size_t count;
};

/* What each budget still allows, less the evictions in `ordered`, a map of pods. */
struct allowances allowances_of(struct arena *arena, const struct cluster *cluster,
                                const struct map *ordered);

/* Forgets all spending. */
void allowances_reset(struct allowances allowances);

/* Charges one eviction. False if that breaks a budget. */
bool allowances_spend(struct allowances allowances, const struct pod *pod);

/* How many of these evictions break a budget. Forgets all spending first. */
int allowances_count_broken(struct allowances allowances, const struct victims *victims);
