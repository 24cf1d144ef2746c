/* Choosing the cards of one node for all of a pod's containers. */
#pragma once

#include "engine/card_cost.h"

#define CARDS_IN_ANY_ONE_ZONE UINT64_MAX

/* For each ask, the set of NUMA ids that its cards must be within; 0 for no rule. */
struct card_zones {
    uint64_t of[MAX_GPU_CONTAINERS];
};

struct card_choice {
    const struct card_zones *zones; /* optional, from the caller */
    bool wants_grants;              /* set by the caller */
    bool smallest_first;            /* likewise: take as few MiB as can be, before any policy */
    /* Likewise. These cost more, and never change whether the pod fits. */
    bool follows_links, follows_prices;
    struct allocation allocation; /* in the query's arena, if it does */
    struct card_take taken[VENDOR_COUNT];
};

/* Passes over the asks of a vendor whose cards are only counted there. `choice` may be NULL. */
bool cards_fit(const struct query *query, const struct host *host, struct judgement *judgement,
               struct card_choice *choice);

/* card_estimate.c: what the pod would take of a node that it fits, counted cards too, with no
 * regard to links. */
void cards_estimate(const struct query *query, const struct host *host,
                    struct card_take taken[VENDOR_COUNT]);
