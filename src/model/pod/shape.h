/* What a pod asks of a node, apart from who it is. Replicas share one shape, so it is decoded
 * once, and the engine keeps its verdicts by shape. */
#pragma once

#include "model/gpu/request.h"
#include "model/numa/pins.h"
#include "model/pod/affinity.h"
#include "model/taint.h"

struct host_port {
    symbol address; /* NULL for all */
    int32_t port;
    int protocol;
};

struct shape {
    uint64_t serial; /* never used again in its catalog */
    struct resources resources;
    struct gpu_request gpus;
    struct pins pins;
    struct affinity affinity;
    struct tolerations tolerations;
    SPAN(struct host_port) ports; /* in order of port, protocol and address */
    bool wants_gpus;              /* of any kind, MIG devices too */

    /* Private. */
    uint32_t references;
    const char *text; /* its key in the catalog; NULL if it is not shared */
    struct catalog *catalog;
    struct storage storage;
};

/* Returns a reference. Faults go to the pod's decoder. */
const struct shape *shape_intern(struct decoder *pod_decoder, const struct tree *pod, symbol ns);
void shape_release(const struct shape *shared);
