/* The Topology Manager's admission of one pod. Each need in turn gets the lowest set of zones that
 * has its width and has room. Where that could be one of several, each is followed. */
#pragma once

#include "engine/numa/rivals.h"
#include "engine/refusal.h"

/* By the zones' positions. */
typedef uint32_t zone_set;

struct zone_stock {
    int64_t free[MAX_ZONE_RESOURCES][MAX_ZONES];

    /* The memory manager never lets a zone serve both alone and in a group. */
    zone_set lone, joined;
};

struct admission {
    const struct numa_topology *topology;
    const struct zone_needs *needs;
    const struct zone_stock *stock;

    /* Each of these may be left out. */
    const struct rivals *rivals;
    const struct amounts *unplaced; /* taken too, in zones unknown */
    struct refusals *details;       /* gets the arithmetic of the first need that fails */
    zone_set *ret_sets;             /* one for each need: the lowest that it could get */
    struct zone_stock *ret_stock;   /* what that would leave */

    bool has_choices; /* set if the zones depend on the rivals */
};

/* Whether the pod is admitted whatever the rivals do. */
bool admission_is_certain(struct admission *admission);

static inline enum reason misalignment(const struct numa_topology *topology)
{
    return topology->aligns_whole_pods ? REASON_ALIGN_POD : REASON_ALIGN_CONTAINER;
}
