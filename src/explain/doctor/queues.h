/* The limits of other schedulers' queues: Volcano's and YuniKorn's. */
#pragma once

#include "explain/doctor/patient.h"

struct overdraft {
    const struct record *source; /* the object that sets the limit */
    const char *queue, *resource;
    int64_t limit, used, asked;
};

/* Whether placing the pod, or what its gang still lacks, would pass a limit. */
bool queues_check_pod(struct doctor *doctor, const struct patient *patient, struct overdraft *ret);

/* The same of the minResources of a Volcano PodGroup, which has no pods until it is admitted. */
bool queues_check_group(struct doctor *doctor, const struct record *group, struct overdraft *ret);

/* A quantity in the unit of `struct resources`; -1 if it is none. */
int64_t queues_amount(const struct tree *quantity, const char *resource);
