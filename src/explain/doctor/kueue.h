/* Why Kueue has not reserved quota for a Workload. */
#pragma once

#include "model/record/records.h"

struct doctor;
struct finding;

struct kueue_wait {
    const char *culprit; /* the ref of a queue, which may not exist */
    const char *problem, *advice;
    const char *message; /* Kueue's own */
    bool is_of_quota;    /* and not of a queue that is missing or stopped */
    const char *usage;   /* of the ClusterQueue; may be NULL */
};

/* The Workload that stands for a pod, alone or in a group; or NULL. */
const struct record *kueue_find_workload(const struct doctor *doctor, const struct record *pod);

bool kueue_has_quota(const struct record *workload);

/* The running rule's finding for that queue and problem. */
struct finding *kueue_report(struct doctor *doctor, const struct record *workload,
                             const struct kueue_wait *wait);

/* False if it is finished, switched off, or has only just joined a queue that is busy. */
bool kueue_explain(struct doctor *doctor, const struct record *workload, struct kueue_wait *ret);
