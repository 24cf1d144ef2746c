/* Preferred pod affinity and anti-affinity: the pod's own, and that of the pods already placed. As
 * in Kubernetes, another pod's required affinity draws this one slightly too. */
#include "engine/neighbours.h"
#include "engine/score.h"

struct pull {
    const struct pull *next;
    const struct probe *probe;
    int64_t weight; /* negative to push */
};

static const struct pull *add_pull(struct query *query, const struct pull *list,
                                   const struct pod_term *term, const struct probe *probe)
{
    struct pull pull = {list, probe, term->repels ? -term->weight : GREATER(term->weight, 1)};
    return arena_copy(query->arena, &pull, 1, sizeof(pull));
}

static const void *prepare(struct query *query)
{
    const struct pull *pulls = NULL;
    FOR_EACH (term, query->shape->affinity.terms)
        if (term->weight > 0)
            pulls = add_pull(query, pulls, term, probe_matching(query, term));

    MAP_FOR_EACH (const struct bucket, bucket, &query->cluster->terms.buckets) {
        const struct pod_term *term = bucket->values.items[0];
        if (!term_is_required_anti_affinity(term) && term_matches(query->cluster, term, query->pod))
            pulls = add_pull(query, pulls, term, probe_carrying(query, term));
    }
    return pulls;
}

static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)query;
    int64_t sum = 0;
    for (const struct pull *pull = prepared; pull; pull = pull->next) {
        int64_t pods = probe_count(pull->probe, host);
        sum += pods == CENSUS_LEFT_OUT ? 0 : pods * pull->weight;
    }
    return sum;
}

static int64_t ceiling(const void *prepared)
{
    for (const struct pull *pull = prepared; pull; pull = pull->next)
        if (pull->weight > 0)
            return INT64_MAX;
    return 0;
}

const struct score SCORE_POD_PREFERENCES = {prepare, rate, TIER_PREFERENCES, .weight = 2,
                                            .ceiling = ceiling};
