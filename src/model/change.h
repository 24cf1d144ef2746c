/* What a change to an object could mean for a pod that did not fit. */
#pragma once

#include "model/object.h"

enum change {
    CHANGE_NODE = 1 << 0,       /* one came, went, or differs in what pods are judged by */
    CHANGE_ROOM = 1 << 1,       /* a pod or a hold gave something up */
    CHANGE_ARRIVAL = 1 << 2,    /* a pod or a hold began to count, or to count under new labels */
    CHANGE_STORAGE = 1 << 3,    /* to a claim, a volume or what serves them */
    CHANGE_NAMESPACE = 1 << 4,  /* to a namespace's labels */
    CHANGE_KIND_STATE = 1 << 5, /* a kind became readable, or ceased to be */
    CHANGE_SETTLED = 1 << 6,    /* a hold became a bound pod, which can be evicted */
    CHANGE_QUOTA = 1 << 7,      /* to what a quota caps, or whom it covers */
    CHANGE_QUEUES = 1 << 8,     /* to the queue tree, or to what shapes it */
    CHANGE_BUDGET = 1 << 9,     /* a disruption budget may allow more */
    CHANGE_ZONES = 1 << 10,     /* to a NUMA topology, or to the pods that it may be of */
    CHANGE_DEVICES = 1 << 11,   /* to a slice or a class, or a claim gave its devices up */
    CHANGE_DEVICE_CLAIM = 1 << 12, /* any, to a ResourceClaim */
};

/* A set of `enum change`. Either object may be NULL. */
unsigned changes_between(const struct object *old, const struct object *new);
