/* What the filters and the packer make of each node for one shape of pod. It outlives its query,
 * and only the nodes that have changed since are judged again. */
#pragma once

#include "engine/query.h"

#define PACKING_UNFIT INT64_MIN

/* By the position of the node. */
struct verdicts {
    struct verdict *by_shape;
    int64_t *packing; /* PACKING_UNFIT where `by_shape` has a reason */
};

/* For a query whose filters are prepared. Valid until the next query. */
struct verdicts verdicts_of(const struct query *query);

/* With the filters that do not go by shape too. */
struct verdict verdict_on(const struct query *query, struct verdicts verdicts, size_t position);

/* The next position whose verdict may differ from that on `first`; at most `nodes`. */
size_t verdicts_skip_alike(struct verdicts verdicts, size_t first, size_t nodes);
