/* Workloads whose controller has not made all their pods. */
#pragma once

#include "explain/inquiry.h"

struct shortfall {
    const struct record *maker; /* the ReplicaSet or other; NULL for a kind that is not read */
    struct owner owner;
    const char *complaint; /* why the API server refused a pod, or NULL if that is not known */
};

/* False if the record is no maker of pods, or has all that it should. A Deployment stands for its
 * newest ReplicaSet that lacks any. */
bool shortfall_of(struct inquiry *inquiry, const struct record *record, struct shortfall *ret);
