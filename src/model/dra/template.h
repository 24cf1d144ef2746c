/* The ResourceClaims that the controller manager would make for a pod that is yet to be created. */
#pragma once

#include "model/cluster.h"

/* The claim for one of the pod's uses, in the arena. NULL if it has no template, if that is not
 * known, or if the claim exists. */
const struct tree *claim_imagine(struct arena *arena, const struct cluster *cluster,
                                 const struct pod *pod, const struct claim_use *use);
