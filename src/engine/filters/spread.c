/* Topology spread constraints that say DoNotSchedule. */
#include "engine/filter.h"
#include "engine/neighbours.h"

struct spread_check {
    struct spread_check *next;
    const struct spread *spread;
    const struct probe *probe, *sure; /* the latter is NULL if no room is promised */
    bool counts_itself;
};

static const void *prepare(struct query *query)
{
    struct spread_check *first = NULL, **link = &first;
    FOR_EACH (spread, query->shape->affinity.spreads) {
        if (!spread->required)
            continue;
        *link = ARENA_NEW(query->arena, struct spread_check);
        **link = (struct spread_check){
            NULL, spread, probe_spread(query, spread),
            query->cluster->promised.count ? probe_sure_spread(query, spread) : NULL,
            selector_matches(&spread->pods, query->pod->meta.labels)};
        link = &(*link)->next;
    }
    return first;
}

static int64_t skew_on(const struct spread_check *each, const struct probe *probe,
                       const struct host *host)
{
    return probe_count(probe, host) + each->counts_itself -
           probe_lowest(probe, each->spread->min_domains);
}

/* A promised pod may never come, so the constraint must hold both with such pods and without. */
static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)query;
    for (const struct spread_check *each = prepared; each; each = each->next) {
        const struct spread *spread = each->spread;
        int64_t here = probe_count(each->probe, host);
        int64_t skew = skew_on(each, each->probe, host);
        if (each->sure)
            skew = GREATER(skew, skew_on(each, each->sure, host));
        const char *key = spread->topology_key->text;

        if (here == CENSUS_LEFT_OUT)
            refuse_for_good(judgement, (struct refusal){REASON_SPREAD_LABEL, .subject = key});
        else if (skew > spread->max_skew)
            refuse(judgement,
                   (struct refusal){REASON_SPREAD, key, .asked = skew, .total = spread->max_skew});
        else
            continue;
        if (!judgement->details)
            return;
    }
}

const struct filter FILTER_SPREAD = {.prepare = prepare, .check = check};
