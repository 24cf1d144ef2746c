/* How much of a node a pod takes: Kubernetes' rule for containers, init containers, sidecars,
 * pod-level resources, overhead and resizing in place. */
#pragma once

#include "model/gpu/request.h"

/* A key of `status` that is not Kubernetes': the kubelet has refused the pod's new size. */
#define RESIZE_REFUSED_KEY "resizeRefused"

/* Fills in the pod's total, and the asks of `gpus`. */
void demand_decode(struct decoder *decoder, const struct tree *pod, struct resources *ret_total,
                   struct gpu_request *gpus);

bool container_is_sidecar(const struct tree *init_container);
