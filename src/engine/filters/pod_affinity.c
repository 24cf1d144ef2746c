/* Required affinity and anti-affinity: the pod's own, and that of the pods already placed. */
#include "engine/filter.h"
#include "engine/neighbours.h"

struct rule {
    struct rule *next;
    const struct probe *probe;
    symbol topology_key;
};

struct rules {
    struct rule *attracting, *repelling, *repelled_by;
    bool matches_itself;
};

static void add_rule(struct query *query, struct rule **list, const struct pod_term *term,
                     const struct probe *probe)
{
    struct rule *rule = ARENA_NEW(query->arena, struct rule);
    *rule = (struct rule){*list, probe, term->topology_key};
    *list = rule;
}

static bool can_judge(struct query *query, const struct pod_term *term)
{
    return !term_needs_namespaces(term) || query_needs(query, KIND_NAMESPACE);
}

static const void *prepare(struct query *query)
{
    const struct pod *pod = query->pod;
    struct rules rules = {.matches_itself = true};
    FOR_EACH (term, query->shape->affinity.terms) {
        if (term_is_required_affinity(term) && can_judge(query, term)) {
            add_rule(query, &rules.attracting, term, probe_matching_all(query, term));
            rules.matches_itself &= term_matches(query->cluster, term, pod);
        } else if (term_is_required_anti_affinity(term) && can_judge(query, term)) {
            add_rule(query, &rules.repelling, term, probe_matching(query, term));
        }
    }

    MAP_FOR_EACH (const struct bucket, bucket, &query->cluster->terms.buckets) {
        const struct pod_term *term = bucket->values.items[0];
        if (term_is_required_anti_affinity(term) &&
            selector_matches(&term->pods, pod->meta.labels) && can_judge(query, term) &&
            term_matches(query->cluster, term, pod))
            add_rule(query, &rules.repelled_by, term, probe_carrying(query, term));
    }

    bool any = rules.attracting || rules.repelling || rules.repelled_by;
    return any ? arena_copy(query->arena, &rules, 1, sizeof(rules)) : NULL;
}

/* The first of a group of pods that want each other's company may go anywhere. */
static const struct rule *unmet_attraction(const struct rules *rules, const struct host *host)
{
    const struct rule *unmet = NULL;
    bool is_first = rules->matches_itself;
    for (const struct rule *rule = rules->attracting; rule; rule = rule->next) {
        int64_t here = probe_count(rule->probe, host);
        if (here == CENSUS_LEFT_OUT)
            return rule;
        if (here == 0)
            unmet = rule;
        is_first = is_first && probe_total(rule->probe) == 0;
    }
    return is_first ? NULL : unmet;
}

static const struct rule *broken_rule(const struct rule *rule, const struct host *host)
{
    while (rule && probe_count(rule->probe, host) <= 0)
        rule = rule->next;
    return rule;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)query;
    const struct rules *rules = prepared;
    const struct rule *rule;
    if ((rule = unmet_attraction(rules, host)))
        refuse_for_good(judgement,
                        (struct refusal){REASON_POD_AFFINITY, .subject = rule->topology_key->text});
    else if ((rule = broken_rule(rules->repelling, host)))
        refuse(judgement,
               (struct refusal){REASON_POD_ANTI_AFFINITY, .subject = rule->topology_key->text});
    else if ((rule = broken_rule(rules->repelled_by, host)))
        refuse(judgement, (struct refusal){REASON_EXISTING_ANTI_AFFINITY,
                                           .subject = rule->topology_key->text});
}

const struct filter FILTER_POD_AFFINITY = {.prepare = prepare, .check = check};
