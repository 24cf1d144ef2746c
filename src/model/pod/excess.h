/* Bounds on the lists in a pod that the API server leaves unbounded, and whose length multiplies
 * the work of a decision. Past one the pod is flawed, so it waits and says why. */
#pragma once

#include "model/decode.h"

enum {
    MOST_SELECTOR_REQUIREMENTS = 256, /* in each of affinity, anti-affinity and spread */
};

/* Each notes a flaw, and is false, if the spec is past a bound. */
bool excess_check_affinity(struct decoder *decoder, const struct tree *spec);
bool excess_check_others(struct decoder *decoder, const struct tree *spec);
