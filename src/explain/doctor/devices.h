/* Devices under Dynamic Resource Allocation, by count. A class's selector is not evaluated: it is
 * taken to select the devices of the driver, and of any type, that it names. */
#pragma once

#include "model/host.h"
#include "model/record/records.h"

struct doctor;

struct device_need {
    const char *class_name;
    int64_t count; /* 0 if there is no need, or it cannot be told */
};

/* As doctor_sees_all; but files that have some kinds of this API are taken to have them all. */
bool devices_kind_is_known(const struct doctor *doctor, enum kind kind, const char *ns);

/* The ResourceClaim's name for one entry of a pod's resourceClaims; NULL if none is made yet. */
const char *devices_claim_name(const struct record *pod, const struct tree *entry);

/* The class that a request, or one of its alternatives, names. */
const char *devices_class_name(const struct tree *request);

/* The first class that the pod's unallocated claims ask for, and how many of it in all. */
struct device_need devices_needed(struct doctor *doctor, const struct record *pod);

/* Whether the node publishes any accelerator. */
bool devices_published(struct doctor *doctor, const struct host *host);

int64_t devices_free(struct doctor *doctor, const char *class_name, const struct host *host);
int64_t devices_total(struct doctor *doctor, const char *class_name, const struct host *host);

/* One `enum obstacle`, or 0. */
unsigned devices_obstacle(struct doctor *doctor, struct device_need need, const struct host *host);

/* How many devices of the class on that node the claim has been given. */
int64_t devices_held_by(struct doctor *doctor, const struct record *claim, const char *class_name,
                        const struct host *host);
