/* Choosing the cards of one node for all of a pod's containers. */
#pragma once

#include "engine/query.h"

#define CARDS_IN_ANY_ONE_ZONE UINT64_MAX

/* For each ask, the set of NUMA ids that its cards must be within; 0 for no rule. */
struct card_zones {
    uint64_t of[MAX_GPU_CONTAINERS];
};

struct card_choice {
    const struct card_zones *zones; /* optional, from the caller */
    bool wants_grants;              /* set by the caller */
    bool smallest_first;            /* likewise: take as few MiB as can be, before any policy */
    bool follows_links; /* likewise; it costs more, and never changes whether the pod fits */
    struct allocation allocation; /* in the query's arena, if it does */
    int64_t idle_cards_opened;
    int64_t added_milli, left_milli; /* over the chosen cards, in thousandths of a card */
};

/* Passes over the asks of a vendor whose cards are only counted there. `choice` may be NULL. */
bool cards_fit(const struct query *query, const struct host *host, struct judgement *judgement,
               struct card_choice *choice);

enum packing query_card_packing(const struct query *query);
