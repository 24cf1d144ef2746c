/* ResourceSlices: the devices that drivers offer. */
#pragma once

#include "model/cel/cel.h"
#include "model/object.h"
#include "model/taint.h"

/* The nodes from which a device can be used: all, if neither is set. */
struct device_reach {
    symbol node_name;
    struct node_selector selector;
    const struct tree *term; /* the selector's only one, as it was written */
};

struct device_amount {
    const char *name;
    wide milli;
};

struct device_amounts {
    struct device_amount *items;
    size_t count;
};

/* How a capacity is given out in parts. */
struct capacity_policy {
    const char *name; /* as the driver wrote it */
    wide usual;       /* for a request that does not name it */
    wide least, most, step;
    SPAN(wide) choices; /* ascending */
};

struct device {
    const struct device_slice *slice;
    const char *name;
    const char *id; /* "driver/pool/name" */
    struct cel_device facts;
    struct capacity_policy *policies; /* one for each capacity */
    struct device_amounts counters;   /* that it consumes, each as "driver/pool/set/counter" */
    SPAN(struct taint) taints;        /* those that keep requests away */
    struct device_reach reach;
    bool binds_to_node;
    const char *unsupported; /* a field that keeps berth from allocating it, or NULL */
};

struct device_slice {
    struct object meta;
    uint64_t serial; /* no other slice, nor version of this one, has it */
    const char *driver, *pool;
    const char *pool_id; /* "driver/pool" */
    int64_t generation, slices_in_pool;
    symbol node_name;
    struct device_amounts counters; /* that the pool's devices share */
    SPAN(struct device) devices;
};

void device_slice_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

bool device_reaches(const struct device *device, symbol node_name, struct labels labels);

/* A name with no domain has the driver's. NULL if there is no such value. */
const struct device_value *device_find_value(const struct device *device,
                                             struct device_values values, const char *name);

/* The first field of `map` that is set and is not among `known`, or NULL. */
const struct tree *device_find_unknown(const struct tree *map, const char *const *known);
