#include "engine/score.h"

static const struct score *const SCORES[] = {
    &SCORE_SOFT_TAINTS, &SCORE_NODE_PREFERENCES, &SCORE_POD_PREFERENCES,  &SCORE_SOFT_SPREAD,
    &SCORE_GPU_NODES,   &SCORE_REPLICAS_BY_NODE, &SCORE_REPLICAS_BY_ZONE, &SCORE_ALIGNMENT,
};

static bool add_points(struct query *query, const struct score *score, struct feasible_nodes *nodes)
{
    enum {
        SCALE = 1000000
    };
    const void *prepared = score->prepare(query);
    if (!prepared)
        return false;

    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    FOR_EACH (node, *nodes) {
        node->raw = score->rate(query, prepared, node->host);
        highest = GREATER(highest, node->raw);
        if (node->raw != SCORE_WORST)
            lowest = LESSER(lowest, node->raw);
    }
    FOR_EACH (node, *nodes) {
        if (node->raw == SCORE_WORST)
            continue;
        int64_t scaled =
            highest > lowest ? (node->raw - lowest) * SCALE / (highest - lowest) : SCALE;
        node->points += (scaled + 1) * score->weight;
    }
    return true;
}

static void keep_best(struct feasible_nodes *nodes)
{
    int64_t best = 0;
    FOR_EACH (node, *nodes)
        best = GREATER(best, node->points);

    size_t kept = 0;
    FOR_EACH (node, *nodes)
        if (node->points == best)
            nodes->items[kept++] = (struct feasible){.host = node->host, .packing = node->packing};
    nodes->count = kept;
}

const struct host *scores_choose(struct query *query, struct feasible_nodes *nodes)
{
    assert(nodes->count > 0);

    for (enum score_tier tier = 0; tier < TIER_COUNT && nodes->count > 1; tier++) {
        bool rated = false;
        for (size_t i = 0; i < COUNT_OF(SCORES); i++)
            if (SCORES[i]->tier == tier)
                rated |= add_points(query, SCORES[i], nodes);
        if (rated)
            keep_best(nodes);
    }

    const struct feasible *best = nodes->items;
    FOR_EACH (node, *nodes)
        if (node->packing > best->packing)
            best = node;
    return best->host;
}
