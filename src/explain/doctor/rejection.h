/* Pods that were bound, and then refused by their kubelet. */
#pragma once

#include "model/pod/pod.h"

struct doctor;

/* Whether the pod is one of them, on a node that is still there, and its workload has not got past
 * it. Such a pod stays in the API long after it has been replaced. */
bool rejection_still_matters(struct doctor *doctor, const struct pod *pod);
