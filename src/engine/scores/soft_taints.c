/* Taints that say PreferNoSchedule. */
#include "engine/score.h"

static const void *prepare(struct query *query)
{
    return query->cluster->soft_tainted_nodes > 0 ? query : NULL;
}

static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)prepared;
    int64_t untolerated = 0;
    FOR_EACH (taint, host->node->taints)
        untolerated += taint->effect == EFFECT_PREFER_NO_SCHEDULE &&
                       !tolerations_cover(query->shape->tolerations, taint);
    return -untolerated;
}

const struct score SCORE_SOFT_TAINTS = {prepare, rate, TIER_PREFERENCES, .weight = 3,
                                        .ceiling = score_ceiling_zero};
