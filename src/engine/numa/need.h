/* A pod's pins in the terms of one node's topology. */
#pragma once

#include "model/numa/topology.h"
#include "model/pod/shape.h"

/* By the resource's position in the topology. */
struct amounts {
    int64_t of[MAX_ZONE_RESOURCES];
};

/* What the kubelet aligns in one go: a container or, in pod scope, the pod. */
struct zone_need {
    symbol container; /* NULL for the pod */
    bool is_init;
    int width; /* how many zones it must have; 0 if the policy allows no such number */
    struct amounts amounts;
};

struct zone_needs {
    struct zone_need *items;
    size_t count, capacity;
};

struct pinned_total {
    struct amounts lasting; /* of the containers that run to the end, which exporters see */
    struct amounts peak;    /* with what init containers took beyond that, and keep */
};

/* In the order that they are admitted; none if the node pins nothing of the pod. The caller frees
 * the vector. */
struct zone_needs needs_of(const struct numa_topology *topology, const struct shape *shape);

struct pinned_total pinned_total_of(const struct numa_topology *topology,
                                    const struct shape *shape);

/* The fewest zones that could ever hold that much of the resource. */
int zones_to_hold(const struct numa_topology *topology, size_t resource, int64_t amount);

/* The same, for all of the need's memory and huge pages together; 0 if it has none. */
int zones_to_hold_memory(const struct numa_topology *topology, const struct amounts *amounts);

void amounts_add(struct amounts *sum, const struct amounts *more, int64_t times);
bool amounts_are_zero(const struct amounts *amounts);

/* What `a` has beyond `b`, resource by resource. */
struct amounts amounts_beyond(const struct amounts *a, const struct amounts *b);
