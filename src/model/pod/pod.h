/* A Pod. What it asks of a node is in its shape, which pods that ask alike share. */
#pragma once

#include "model/dra/claim.h"
#include "model/fields.h"
#include "model/gpu/allocation.h"
#include "model/pod/membership.h"
#include "model/pod/shape.h"
#include "model/pod/volumes.h"
#include "model/quota/scope.h"

#define DEFAULT_SCHEDULER "default-scheduler"
#define MIRROR_POD_ANNOTATION "kubernetes.io/config.mirror"
#define NOT_ROUTED_ANNOTATION "berth.dev/not-routed" /* why the webhook left it to that */

/* What is known only of a pod that has no node yet. */
struct pod_waiting {
    struct symbols gates;
    struct unsupported unsupported;
    symbol nominated_node;
    bool never_preempts;
    bool carries_record; /* which means nothing, and must not outlive the binding */

    /* Its PodScheduled condition, if that is False. */
    const char *reason, *message;
    int64_t since_ms;
};

struct pod {
    struct object meta;
    const struct shape *shape;
    const struct membership *membership;
    const struct pod *declarer; /* only of a stand-in: the pod that declares its task group */
    const struct pod_volumes *volumes; /* NULL if none matter */
    struct claim_uses claims;          /* its ResourceClaims */
    const struct pod_waiting *waiting; /* NULL once it has a node */
    struct allocation allocation;      /* as recorded, and not to be trusted */
    struct scope_traits traits;        /* only of a pod that asks for cards */
    symbol node_name, scheduler_name;
    symbol recorded_queue; /* which means nothing until it is bound */
    symbol owner_kind, owner_name;
    int64_t bound_ms, started_ms; /* 0 if unknown */
    int32_t priority;
    bool running, finished, succeeded;
    bool ready;        /* so is a hand-written one that is bound and has no conditions */
    bool tied_to_node; /* a static or DaemonSet pod, which eviction does not move */
};

struct pod_list {
    const struct pod **items;
    size_t count, capacity;
};

void pod_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void pod_release_parts(struct object *object);

/* Whether it counts on its node: bound and not finished, terminating or not. */
bool pod_is_resident(const struct pod *pod);

/* Whether it still needs a node. */
bool pod_is_pending(const struct pod *pod);

/* Whether its controller keeps it running for good, so that it is no use waiting for it to end. */
bool pod_is_service(const struct pod *pod);

/* Whether what it holds cannot be told. */
bool pod_is_unreadable(const struct pod *pod);

/* Oldest first, then by name. A pod with no creation time is yet to be created. */
int pod_compare_age(const struct pod *a, const struct pod *b);

/* The same, for qsort over an array of pointers to pods. */
int pod_compare_age_indirect(const void *a, const void *b);

/* The order of the queue: highest priority first, then by age. A pod that others were evicted for
 * goes before its equals, so that it regains its hold after a restart. */
int pod_compare_urgency(const struct pod *a, const struct pod *b);
