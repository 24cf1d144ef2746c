/* Whom a pod's leaving could help.
 *
 * Most refusals are of each node for what is on it. Room on one node can lift those only if the pod
 * would now fit there, at best once it had evicted every lower priority. That takes a moment to
 * rule out, where a turn looks at every node. Whatever is in doubt counts as helped. */
#pragma once

#include "engine/decision.h"
#include "model/cluster.h"

/* Cures that are control's own, beside those of `enum change`. */
enum {
    CURE_OPENING = 1 << 24,   /* as CHANGE_ROOM, but only where it could be of use */
    CURE_PROMISE = 1 << 25,   /* a promise has ended, so the reservation may be on offer */
    CURE_GANG_MATE = 1 << 26, /* a gang has lost a member, which may have shielded the rest */
    CURE_ALLOWANCE = 1 << 27, /* its timer is for the limit on evictions, and so its peers' too */
};

/* A pod, or the hold of one, that has given something up on a node. */
struct opening {
    const struct pod *pod;
    symbol node_name;
};

/* Whether it has pod affinity, anti-affinity or spread. */
static inline bool pod_minds_others(const struct pod *pod)
{
    return pod->shape->affinity.terms.count + pod->shape->affinity.spreads.count > 0;
}

/* Whether some resident's anti-affinity is against the pod, so that its labels matter. */
bool pod_is_repelled(const struct cluster *cluster, const struct pod *pod);

/* Whether a queue of that path, or one above it, has any limit. */
bool queue_path_has_limits(const struct cluster *cluster, const char *path);

/* The cures of the pod's refusal, with CHANGE_ROOM narrowed if no reason in it spans nodes. */
unsigned openings_narrow(const struct cluster *cluster, const struct pod *pod,
                         const struct decision *refusal, unsigned cures);

/* For a pod that has CURE_OPENING. */
bool opening_may_help(const struct cluster *cluster, const struct opening *opening,
                      const struct pod *pod);
