/* Required affinity and anti-affinity: the pod's own, and that of the pods already placed. */
#include "engine/filter.h"
#include "engine/neighbours.h"

struct rule {
    struct rule *next;
    const struct probe *probe;
    const struct pod_term *term;
};

struct rules {
    struct rule *attracting, *repelling, *repelled_by;
    bool matches_itself;
};

static void add_rule(struct query *query, struct rule **list, const struct pod_term *term,
                     const struct probe *probe)
{
    struct rule *rule = ARENA_NEW(query->arena, struct rule);
    *rule = (struct rule){*list, probe, term};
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

static bool clashes(const struct query *query, const struct pod_term *term, enum reason reason,
                    const struct pod *other)
{
    if (reason == REASON_POD_ANTI_AFFINITY)
        return term_matches(query->cluster, term, other);
    FOR_EACH (own, other->shape->affinity.terms)
        if (own->identity == term->identity)
            return true;
    return false;
}

/* The first by name, on the host itself or else on the next host of its domain that has any. */
static const struct object *find_clashing(const struct query *query, const struct pod_term *term,
                                          enum reason reason, const struct host *host)
{
    const struct cluster *cluster = query->cluster;
    symbol domain = labels_find(host->node->meta.labels, term->topology_key)->value;
    const struct object *found = NULL;
    for (size_t i = 0; !found && i < cluster->nodes.count; i++) {
        const struct host *other =
            cluster->nodes.items[(host->position + i) % cluster->nodes.count];
        const struct label *label = labels_find(other->node->meta.labels, term->topology_key);
        if (!label || label->value != domain)
            continue;
        FOR_EACH (resident, other->residents)
            if (clashes(query, term, reason, resident->pod) &&
                (!found || strcmp(resident->pod->meta.key, found->key) < 0))
                found = &resident->pod->meta;
    }
    return found;
}

static void check_repulsion(const struct query *query, const struct rule *rule, enum reason reason,
                            const struct host *host, struct judgement *judgement)
{
    if (!(rule = broken_rule(rule, host)))
        return;
    struct refusal refusal = {reason, .subject = rule->term->topology_key->text};
    if (judgement->details)
        refusal.blocker = find_clashing(query, rule->term, reason, host);
    refuse(judgement, refusal);
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    const struct rules *rules = prepared;
    const struct rule *unmet = unmet_attraction(rules, host);
    if (unmet)
        refuse_for_good(judgement, (struct refusal){REASON_POD_AFFINITY,
                                                    .subject = unmet->term->topology_key->text});
    if (judgement->details || !judgement->verdict.reasons)
        check_repulsion(query, rules->repelling, REASON_POD_ANTI_AFFINITY, host, judgement);
    if (judgement->details || !judgement->verdict.reasons)
        check_repulsion(query, rules->repelled_by, REASON_EXISTING_ANTI_AFFINITY, host, judgement);
}

const struct filter FILTER_POD_AFFINITY = {.prepare = prepare, .check = check};
