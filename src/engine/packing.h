/* How well a pod suits a node that it fits, as the cluster's owner sees it. Higher is better. */
#pragma once

#include "engine/query.h"

/* Follows from the pod's shape, the host and the packer's prices alone, so it can be kept. */
int64_t packing_score(const struct query *query, const struct host *host);

/* Changes whenever scores that were kept are void. */
uint64_t packing_epoch(const struct query *query);
