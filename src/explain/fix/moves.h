/* Making room on a node by moving its pods elsewhere. */
#pragma once

#include "explain/inquiry.h"

struct move {
    const struct pod *pod;
    symbol to; /* NULL for an old pod of the same workload, which needs no new place */
};

struct moves {
    struct move *items;
    size_t count;
};

/* Few and small pods, each of which its controller would replace and the engine then place on
 * another node, within the disruption budgets. Empty if there are none. `waiting` is the cluster's
 * own version of `pod`. Leaves the cluster as it was. */
struct moves moves_find(struct inquiry *inquiry, const struct pod *waiting, const struct pod *pod,
                        const struct host *host);
