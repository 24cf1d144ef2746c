/* The cluster's indexes of devices: what is offered, what is taken, and who uses each claim. */
#pragma once

#include "base/index.h"
#include "model/host.h"

struct device_stock {
    struct index slices;  /* by node name; under "" those that are not one node's */
    struct index pools;   /* slices of any generation, by pool_id */
    struct index devices; /* likewise, by id */
    struct index grants;  /* of claims and of holds, by id; none that has admin access */
    struct index users;   /* the pods and holds that take room, by the key of each claim */
};

/* Only the cluster calls these. `sign` is 1 or -1. */
void device_stock_apply(struct device_stock *stock, const struct object *object, int sign);
void device_stock_free(struct device_stock *stock);

/* Of a pod or a hold; with no pod for anything else, or if it takes no room. */
struct resident stock_resident(const struct object *object);

/* The oldest that uses the claim, but for `except`; or NULL. Queues charge the claim to it. */
const struct object *stock_first_user(const struct device_stock *stock, const char *key,
                                      const struct object *except);

/* Whether a pod that is bound uses the claim. */
bool stock_claim_runs(const struct device_stock *stock, const char *key);

/* The hold that has chosen devices for a claim which is not allocated yet, or NULL. */
const struct hold *stock_find_chooser(const struct device_stock *stock,
                                      const struct device_claim *claim);

int64_t stock_newest_generation(const struct device_stock *stock, const char *pool_id);

/* In its pool's newest generation, or NULL. */
const struct device *stock_find_device(const struct device_stock *stock, const char *id);

/* What the shares of a device have taken of one of its capacities. */
wide stock_consumed(const struct device_stock *stock, const struct device *device,
                    const struct device_value *capacity);

/* What the devices in use leave of a counter that this one consumes; -1 if the pool lacks it. */
wide stock_counter_left(const struct device_stock *stock, const struct device *device,
                        const char *counter);
