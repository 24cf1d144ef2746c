/* Choosing among the nodes that fit. Each score is a row of the table in score.c. */
#pragma once

#include "engine/verdicts.h"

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

    /* Higher is better. It may be asked of a node that a later filter refuses. Where several scores
     * share a tier, each is scaled from the worst node that fits to the best, then weighted. */
    int64_t (*rate)(const struct query *query, const void *prepared, const struct host *host);

    enum score_tier tier;
    int weight;

    /* Optional: a rating that no node exceeds. It spares rating most of them. */
    int64_t (*ceiling)(const void *prepared);
};

/* For scores that count faults, and for those that say yes or no. */
int64_t score_ceiling_zero(const void *prepared);
int64_t score_ceiling_one(const void *prepared);

extern const struct score SCORE_SOFT_TAINTS, SCORE_NODE_PREFERENCES, SCORE_POD_PREFERENCES,
    SCORE_SOFT_SPREAD, SCORE_GPU_NODES, SCORE_REPLICAS_BY_NODE, SCORE_REPLICAS_BY_ZONE,
    SCORE_ALIGNMENT;

/* The best of all the nodes that fit, and the first by name among equals; or NULL. */
const struct host *scores_choose(struct query *query, struct verdicts verdicts);
