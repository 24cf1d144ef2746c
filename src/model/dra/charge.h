/* What devices count for in queues. A claim is charged once, to the first of its users. */
#pragma once

#include "model/cluster.h"

/* Adds the claims that are, or would be, charged to the pod. One that is neither allocated nor
 * among `choices` counts for the least that it can come to. */
void footprint_add_devices(struct footprint *footprint, const struct cluster *cluster,
                           const struct pod *pod, struct device_choices choices);

/* With its devices. `host` may be NULL. */
struct footprint footprint_of_resident(const struct cluster *cluster, const struct host *host,
                                       struct resident resident);

/* Only the cluster calls this: it takes out or puts in the charges of the residents, other than
 * `object`, that depend on whether that is there. */
void devices_charge_dependents(struct cluster *cluster, const struct object *object, int sign);
