/* Why Kueue has not reserved quota for a Workload. */
#pragma once

#include "model/record/records.h"

struct doctor;

struct kueue_wait {
    const char *culprit; /* the ref of a queue, which may not exist */
    const char *problem, *advice;
    const char *message; /* Kueue's own */
    const char *usage;   /* of the ClusterQueue; may be NULL */
};

/* The Workload that stands for a pod, alone or in a group; or NULL. */
const struct record *kueue_find_workload(const struct doctor *doctor, const struct record *pod);

bool kueue_has_quota(const struct record *workload);

/* False if it is finished, switched off, or has only just joined a queue that is busy. */
bool kueue_explain(struct doctor *doctor, const struct record *workload, struct kueue_wait *ret);
