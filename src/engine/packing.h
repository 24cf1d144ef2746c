/* How well a pod suits a node that it fits, as the cluster's owner sees it. Higher is better. */
#pragma once

#include "engine/query.h"

/* Follows from the pod's shape and the host alone, so it is kept with the verdict. */
int64_t packing_score(const struct query *query, const struct host *host);
