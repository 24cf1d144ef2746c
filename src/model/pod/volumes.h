/* Those of a pod's volumes that bear on where it can run. */
#pragma once

#include "model/storage.h"

struct pod_claim {
    symbol key; /* "namespace/name" */
    const char *name;
    bool ephemeral;
};

/* A disk that the pod names itself, and that two pods on a node may not be able to share. */
struct pod_disk {
    symbol identity;
    bool shareable; /* with others that are */
};

struct pod_volumes {
    SPAN(struct pod_claim) claims;
    SPAN(struct pod_disk) disks;
    SPAN(struct csi_disk) attached; /* named in the pod itself, and subject to an attach limit */
};

/* NULL if it has none. */
const struct pod_volumes *pod_volumes_decode(struct decoder *decoder, const struct tree *spec,
                                             const struct object *pod);
