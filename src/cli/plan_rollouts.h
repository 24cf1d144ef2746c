/* What would come of applying a new template to a Deployment that is running. */
#pragma once

#include "cli/snapshot.h"
#include "control/plan.h"

struct rollout_report {
    const char *ns, *name;
    const char *outcome; /* "completes", "jams" or "does-not-fit" */
    const char *message, *fix;
};

struct rollout_reports {
    struct rollout_report *items;
    size_t count;
};

/* Plays the snapshot's rollouts in turn, adds their new pods to the plan, and leaves the cluster as
 * it would then be. */
struct rollout_reports plan_rollouts(struct plan *plan, struct inquiry *inquiry,
                                     const struct snapshot *snapshot);
