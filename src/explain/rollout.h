/* Plays a Deployment's rollout as its controller would, each new pod becoming ready once it has a
 * node. */
#pragma once

#include "explain/inquiry.h"
#include "model/rollout.h"

enum rollout_end {
    ROLLOUT_COMPLETES,
    ROLLOUT_JAMS,      /* a new pod needs what an old one holds, which waits for it */
    ROLLOUT_TOO_LARGE, /* a new pod would not fit even with the old ones gone */
};

struct rollout_result {
    enum rollout_end end;
    struct pod_list new_pods; /* those that have a node are held for, or bound */
    const struct pod *stuck;  /* unless it completes: the first that has none */
    const struct pod *holder; /* if it jams: the old pod to delete */
    const char *obstacle;     /* and what it holds, in words */
    bool unjams; /* and whether it would complete with maxSurge 0 and maxUnavailable 1 */
};

/* `old` and `new` are the pods that exist. Leaves the cluster as the rollout would, so it is to be
 * called inside a trial. */
struct rollout_result rollout_play(struct inquiry *inquiry, const struct rollout *rollout,
                                   const struct pod_list *old, const struct pod_list *new);
void rollout_result_free(struct rollout_result *result);

/* The first of `old` without which the pod would fit, or else the first of several that it takes;
 * NULL if their going would not help. Says what stands in the pod's way on that node. */
const struct pod *rollout_find_holder(struct inquiry *inquiry, const struct pod *pod,
                                      const struct pod_list *old, const char **ret_obstacle);

/* The patch that makes old pods go before their replacements come. */
#define ROLLOUT_NO_SURGE "{\"rollingUpdate\":{\"maxSurge\":0,\"maxUnavailable\":1}}"
