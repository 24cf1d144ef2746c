/* Choosing by their links among the cards that could serve one container. */
#pragma once

#include "model/gpu/request.h"

typedef uint8_t card_number; /* a position in the inventory */

/* In order of weight; the lowest is the best. */
struct card_candidate {
    int64_t cost;       /* what no link makes up for; sums of it compare too */
    int32_t ties_first; /* as `ties`, for a pod that puts them before the policy */
    int64_t rank;       /* by the packing policy */
    int32_t ties;       /* the sum of its links that taking it would spoil */
    card_number number;
};

void candidates_sort(struct card_candidate *candidates, size_t count);

/* Sets `ties` to each idle candidate's links to the other idle cards. */
void candidates_weigh_idle_ties(const struct inventory *inventory, const bool *is_idle,
                                struct card_candidate *candidates, size_t count);

/* Sets `ties_first` to each candidate's links to the others, as HAMi's topology-aware does. */
void candidates_weigh_mutual_ties(struct links links, struct card_candidate *candidates,
                                  size_t count);

/* Of sorted candidates, the best linked among the cheapest groups. False if there is none. */
bool candidates_pick_linked(const struct inventory *inventory,
                            const struct card_candidate *candidates, size_t count, size_t wanted,
                            bool one_numa_node, card_number *chosen);
