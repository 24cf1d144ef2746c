/* A NodeResourceTopology: a node's NUMA zones, and how its kubelet aligns containers to them. */
#pragma once

#include "model/object.h"

#define TOPOLOGY_GROUP "topology.node.k8s.io"

enum {
    MAX_ZONES = 16, /* that offer anything */
    MAX_ZONE_RESOURCES = 24,
    MAX_NUMA_ID = 63, /* the kubelet's own limit */
};

/* Amounts are held to this, so that sums of them cannot overflow. */
#define MAX_ZONE_AMOUNT (INT64_C(1) << 50)

enum alignment_policy {
    ALIGN_NONE,
    ALIGN_BEST_EFFORT,
    ALIGN_RESTRICTED,
    ALIGN_SINGLE_ZONE,
    ALIGN_UNKNOWN, /* the object is flawed, and the kubelet may refuse pods */
};

/* Each array is by the zone's position. CPU is in thousandths. */
struct zone_resource {
    symbol name;
    bool is_memory; /* or huge pages */
    int64_t capacity[MAX_ZONES], allocatable[MAX_ZONES], available[MAX_ZONES];
};

struct numa_topology {
    struct object meta;
    symbol node_name;
    enum alignment_policy policy;
    bool aligns_whole_pods;
    SPAN(int32_t) zones; /* their NUMA ids, ascending */

    /* Only what some zone has allocatable, which shows that the kubelet pins it. */
    SPAN(struct zone_resource) resources;

    symbol fingerprint;      /* NULL if it has none of a known form */
    bool prints_only_pinned; /* the fingerprint leaves out pods that hold nothing of the zones */
};

void numa_topology_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether the kubelet fails a pod that it cannot align. */
static inline bool topology_is_strict(const struct numa_topology *topology)
{
    return topology->policy > ALIGN_BEST_EFFORT;
}
