/* Finding devices on one node for all the claims of a pod that have none yet. */
#pragma once

#include "engine/dra/selectors.h"
#include "model/dra/stock.h"

/* An ask, with all that was looked up for it. */
struct resolved_ask {
    const struct device_ask *ask;
    const struct device_class *device_class;
    SPAN(struct device_selector *) selectors; /* the class's, then its own */
};

struct resolved_request {
    const struct device_claim *claim;
    SPAN(struct resolved_ask) asks;
};

enum {
    /* For one decision over all nodes, in the units of a selector's cost: under a second. */
    MOST_DEVICE_EFFORT = 50 * 1000 * 1000
};

/* Those of one claim are next to each other. */
struct resolved_requests {
    struct resolved_request *items;
    size_t count;
    bool predicts_kube_scheduler; /* down to where it departs from the API */
    uint64_t *effort;             /* that their searches have taken so far */
};

enum search_outcome {
    SEARCH_FOUND,
    SEARCH_FAILED,
    SEARCH_TOO_LONG,
    SEARCH_UNSURE /* it failed, or stopped, on something that berth cannot judge */
};

struct search_result {
    enum search_outcome outcome;
    struct device_grants grants; /* in the order of the requests */
    const char *detail;          /* of a failure, or NULL */
};

/* The result is in the arena. */
struct search_result devices_search(struct arena *arena, const struct device_stock *stock,
                                    const struct host *host, struct resolved_requests requests);

/* Whether another claim has been given one of these devices, or more is taken than there is. */
bool devices_are_contested(const struct device_stock *stock, struct device_grants grants);
