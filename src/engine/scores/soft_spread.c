/* Topology spread constraints that say ScheduleAnyway. */
#include "engine/neighbours.h"
#include "engine/score.h"

struct crowding {
    const struct crowding *next;
    const struct probe *probe;
};

static const void *prepare(struct query *query)
{
    const struct crowding *list = NULL;
    FOR_EACH (spread, query->shape->affinity.spreads)
        if (!spread->required)
            list = arena_copy(query->arena, &(struct crowding){list, probe_spread(query, spread)},
                              1, sizeof(*list));
    return list;
}

static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)query;
    int64_t sum = 0;
    for (const struct crowding *each = prepared; each; each = each->next) {
        int64_t pods = probe_count(each->probe, host);
        if (pods == CENSUS_LEFT_OUT)
            return SCORE_WORST;
        sum += pods;
    }
    return -sum;
}

const struct score SCORE_SOFT_SPREAD = {prepare, rate, TIER_PREFERENCES, .weight = 2};
