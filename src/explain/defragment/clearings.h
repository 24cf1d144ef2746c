/* The sets of pods of one size whose going would let a pod fit one node. */
#pragma once

#include "explain/defragment/layout.h"

struct clearing_query {
    const struct pod *pod;
    const struct site *site;
    size_t size;
    /* If it is given, no later move will make room for a mover. So a set is dropped unless this,
     * with what those of its pods hold that have a home to go to, is not below zero. */
    const struct bulk *balance;
    int64_t until; /* the layout's effort at which to give up */
};

struct clearings {
    struct occupants pods; /* one set after another */
    bool lacked_balance;   /* a set was dropped for that */
    bool is_incomplete;
    bool is_barred; /* the pod would not fit even if all that may leave did */
    /* And that is for pods on other nodes, which moving might cure. */
    bool is_barred_from_afar;
};

/* Leaves the cluster as it was. */
struct clearings clearings_find(struct layout *layout, struct clearing_query query);
void clearings_free(struct clearings *clearings);
