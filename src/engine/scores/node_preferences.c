/* Preferred node affinity. */
#include "engine/score.h"

static const void *prepare(struct query *query)
{
    return query->shape->affinity.node_preferences.count > 0 ? query : NULL;
}

static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)prepared;
    int64_t sum = 0;
    FOR_EACH (preference, query->shape->affinity.node_preferences)
        if (node_term_matches(&preference->term, host->name, host->node->meta.labels))
            sum += preference->weight;
    return sum;
}

const struct score SCORE_NODE_PREFERENCES = {prepare, rate, TIER_PREFERENCES, .weight = 2};
