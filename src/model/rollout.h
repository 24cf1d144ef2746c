/* A Deployment on its way from one template to another. */
#pragma once

#include "format/tree.h"

/* Kubernetes' own limit on the pods of a cluster. */
enum {
    MOST_PLANNED_PODS = 150000
};

struct rollout {
    const char *ns, *name;
    const struct tree *pod; /* of the new template */
    int64_t replicas;
    int64_t surge, unavailable; /* in pods; Recreate lets all be unavailable */
};

/* Resolves a Deployment's `strategy`, which may be NULL, as its controller does. */
struct rollout rollout_make(const struct tree *strategy, int64_t replicas);
