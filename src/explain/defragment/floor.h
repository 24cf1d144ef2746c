/* How many pods must leave a node, at the least, before another fits there. This goes by resources
 * and cards alone, so the engine may ask for more, but never for fewer. */
#pragma once

#include "explain/defragment/layout.h"

#define FLOOR_NEVER SIZE_MAX

/* Of the host's `count` movers. FLOOR_NEVER if it would not fit without them all. */
size_t floor_on(const struct pod *pod, const struct host *host, struct occupant *const *movers,
                size_t count);

static inline bool floor_is_zero(const struct pod *pod, const struct host *host)
{
    return floor_on(pod, host, NULL, 0) == 0;
}

/* The most pods like this one that the node could hold if it were empty. */
int64_t floor_capacity(const struct pod *pod, const struct node *node);
