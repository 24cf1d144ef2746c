/* How much GPU memory and how many cores a pod counts for against a limit, summed over its cards.
 * Nothing here knows whose limit it is. */
#pragma once

#include "model/host.h"
#include "model/quota/quota.h"

/* What the pod holds on `host`, where it has that allocation, as the ledger counts it. */
struct gpu_amounts charge_of(const struct pod *pod, const struct host *host,
                             struct allocation allocation);

/* No choice of the known node's cards counts for less than the one, or for more than the other. */
struct gpu_amounts charge_at_least(const struct pod *pod, const struct host *host);
struct gpu_amounts charge_at_most(const struct pod *pod, const struct host *host);

void gpu_amounts_add(struct gpu_amounts *sum, const struct gpu_amounts *more);
