/* The smallest changes that would make a pod fit. Each has been made in a trial, and the engine has
 * then found the pod a node. */
#pragma once

#include "explain/inquiry.h"

struct fix {
    const char *summary;      /* "Tolerate the taint ..." */
    const char *node;         /* where the pod then fits */
    const struct tree *patch; /* strategic, of the pod or its template; NULL if that is unchanged */
    const char *caveat;       /* or NULL */
    struct texts commands;
};

struct fixes {
    struct fix *items;
    size_t count;
};

enum {
    MOST_FIX_SEARCHES = 200 /* in one inquiry; later ones find nothing */
};

/* Best first. `only`, unless it is NULL, is the one node to consider. */
struct fixes fixes_find(struct inquiry *inquiry, const struct pod *pod, const struct host *only);
