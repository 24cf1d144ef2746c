/* Choosing among the nodes that fit. Each score is a row of the table in score.c. */
#pragma once

#include "engine/query.h"

struct feasible {
    const struct host *host;
    int64_t packing;
    int64_t raw, points; /* for score.c */
};

struct feasible_nodes {
    struct feasible *items; /* in order of name */
    size_t count, capacity;
};

/* A tier only breaks the ties of the one before it, and packing those of the last. */
enum score_tier {
    TIER_PREFERENCES, /* what the pod's author and the nodes' owner have stated */
    TIER_GPU_NODES,
    TIER_ALIGNMENT,
    TIER_REPLICAS_BY_NODE,
    TIER_REPLICAS_BY_ZONE,
    TIER_COUNT,
};

#define SCORE_WORST INT64_MIN

struct score {
    /* Returns what `rate` needs, or NULL if the score has nothing to say of this pod. */
    const void *(*prepare)(struct query *query);

    /* Higher is better. Ratings are scaled from the worst node to the best, then weighted. */
    int64_t (*rate)(const struct query *query, const void *prepared, const struct host *host);

    enum score_tier tier;
    int weight;
};

extern const struct score SCORE_SOFT_TAINTS, SCORE_NODE_PREFERENCES, SCORE_POD_PREFERENCES,
    SCORE_SOFT_SPREAD, SCORE_GPU_NODES, SCORE_REPLICAS_BY_NODE, SCORE_REPLICAS_BY_ZONE,
    SCORE_ALIGNMENT;

/* Returns the best of one or more nodes, and the first by name among equals. Uses up `nodes`. */
const struct host *scores_choose(struct query *query, struct feasible_nodes *nodes);
