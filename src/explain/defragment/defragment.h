/* The fewest running pods to move so that waiting ones can start.
 *
 * Nobody can tell a scheduler where a replacement is to go. So a set of moves counts only if it
 * works when it is played as its commands would play it (rehearsal.h). The search (search.h) tries
 * sets, and arithmetic (bulk.h, floor.h) spares it most of them. */
#pragma once

#include "explain/anchor.h"

enum {
    DEFAULT_DEFRAGMENT_EFFORT = 10
};

struct defragment_options {
    struct losses accepted;
    int64_t effort; /* the time taken is at most in proportion to it */
    bool preempts;  /* whether the scheduler would evict for a replacement */
    /* Pods, by key, that are evicted anyway, and so count against their budgets. */
    const struct map *evicted;
    const char *budgets_namespace; /* if only its budgets were read */
};

struct relocation {
    const struct pod *pod;
    const struct hold *to; /* of its replacement */
};

/* One turn of cordoning, evicting and uncordoning. It counts on the steps before it. */
struct step {
    SPAN(struct relocation) moves; /* in the order of their eviction */
    VEC(const struct hold *) starts;
    struct text_list commands;
    bool is_fewest; /* every smaller set was ruled out */
};

struct hindrance {
    const struct pod *pod;
    const char *reason; /* follows its name */
};

/* Waiting pods that no moves were found for, and why. */
struct stalemate {
    struct pod_list pods;
    const char *message;
    SPAN(struct hindrance) hindrances; /* on the node that comes closest */
    bool is_proven;                    /* no set was left untried */
};

struct defragmentation {
    VEC(struct step) steps;
    VEC(struct stalemate) stalemates;
};

/* Takes the `waiting` in their order. Leaves the cluster as it was. The result borrows from the
 * inquiry, which must have records. */
struct defragmentation defragment(struct inquiry *inquiry, const struct pod_list *waiting,
                                  struct defragment_options options);
void defragmentation_free(struct defragmentation *result);
