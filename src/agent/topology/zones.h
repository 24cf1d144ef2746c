/* The NUMA nodes' resources, counted from sysfs and the kubelet's lists. Only what the kubelet
 * aligns is there: no CPUs without the static CPU manager, no memory without the static memory
 * manager, and no device that names no NUMA node. */
#pragma once

#include "base/map.h"
#include "format/tree.h"
#include "gpu/sysroot.h"

struct zone_amounts {
    const char *name;
    int64_t capacity, allocatable, available;
    int64_t offered; /* by this agent, healthy or not */
};

struct zone {
    int64_t id;
    VEC(struct zone_amounts) resources;
};

/* Zero it, and set its first field. */
struct zones {
    struct sysroot root;
    VEC(struct zone) list;

    /* Private. */
    struct map taken; /* CPUs and devices */
};

struct Lister__Allocatable;
struct Lister__Pod;

/* In this order: the zones, all that is taken, what is allocatable, and the memory taken. */
void zones_find(struct zones *zones);
void zones_take_units(struct zones *zones, const struct Lister__Pod *pod);
void zones_take_device(struct zones *zones, const char *resource, const char *id);
void zones_take_cpus(struct zones *zones, const char *list); /* such as "0-3,8" */
void zones_fill(struct zones *zones, const struct Lister__Allocatable *allocatable);
void zones_take_memory(struct zones *zones, const struct Lister__Pod *pod);

/* The kubelet counts unhealthy devices in a zone's capacity, but does not list them. */
void zones_add_offer(struct zones *zones, int64_t id, const char *resource, int64_t count);

/* The "zones" of a NodeResourceTopology. */
struct tree *zones_describe(struct zones *zones);
void zones_free(struct zones *zones);
