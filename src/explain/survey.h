/* Everything that stands between one pod and each node, and the nodes grouped by it. */
#pragma once

#include "explain/inquiry.h"

struct blocked_node {
    const struct host *host;
    struct refusals refusals; /* empty if the pod fits */
    int64_t distance;         /* how far it is from fitting, to compare nodes by */
};

/* Nodes that refuse the pod for the same reasons, whatever the numbers. */
struct node_group {
    VEC(const struct blocked_node *) nodes; /* closest first */
};

/* Its hosts and refusals are borrowed from the cluster, which must be as it was to use them. */
struct survey {
    const struct pod *pod;
    struct refusal objection;        /* to the pod as a whole; then there are no nodes */
    SPAN(struct blocked_node) nodes; /* in the cluster's order */
    VEC(struct node_group) groups;   /* closest first; none for the nodes that fit */

    /* Private. */
    struct arena arena;
};

struct survey survey_make(struct inquiry *inquiry, const struct pod *pod);
void survey_free(struct survey *survey);
