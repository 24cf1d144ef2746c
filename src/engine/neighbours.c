#include "engine/neighbours.h"

#include <inttypes.h>

#include "engine/filter.h"

#define NAME_LABEL "kubernetes.io/metadata.name"

bool term_needs_namespaces(const struct pod_term *term)
{
    FOR_EACH (requirement, term->more_namespaces.requirements)
        if (!symbol_is(requirement->key, NAME_LABEL))
            return true;
    return false;
}

/* Files often leave namespaces out; each has at least the label that bears its name. */
static bool namespace_matches(const struct cluster *cluster, const struct selector *selector,
                              symbol ns)
{
    if (!selector->present)
        return false;
    const struct object *known = cluster_get(cluster, KIND_NAMESPACE, ns->text);
    struct label name = {symbol_find(&cluster->catalog.symbols, NAME_LABEL), ns};

    FOR_EACH (requirement, selector->requirements) {
        struct labels labels = known ? known->labels : (struct labels){0};
        if (requirement->key == name.key)
            labels = (struct labels){&name, 1};
        if (!requirements_match((struct requirements){requirement, 1}, labels))
            return false;
    }
    return true;
}

bool term_matches(const struct cluster *cluster, const struct pod_term *term, const struct pod *pod)
{
    return selector_matches(&term->pods, pod->meta.labels) &&
           (symbols_contain(term->namespaces, pod->meta.ns) ||
            namespace_matches(cluster, &term->more_namespaces, pod->meta.ns));
}

static int32_t count_matching(const struct query *query, const void *subject,
                              const struct host *host)
{
    const struct pod_term *term = subject;
    if (!sieve_may_match(&host->sieve, &term->pods))
        return 0;

    int32_t count = 0;
    FOR_EACH (resident, host->residents)
        count += term_matches(query->cluster, term, resident->pod);
    return count;
}

/* A pod that is only nominated may never come, so it can repel but not satisfy. */
static int32_t count_matching_all(const struct query *query, const void *unused,
                                  const struct host *host)
{
    (void)unused;
    FOR_EACH (term, query->shape->affinity.terms)
        if (term_is_required_affinity(term) && !sieve_may_match(&host->sieve, &term->pods))
            return 0;

    int32_t count = 0;
    FOR_EACH (resident, host->residents) {
        bool matches = !resident_is_promised(resident);
        FOR_EACH (term, query->shape->affinity.terms)
            if (matches && term_is_required_affinity(term))
                matches = term_matches(query->cluster, term, resident->pod);
        count += matches;
    }
    return count;
}

static int32_t count_carrying(const struct query *query, const void *subject,
                              const struct host *host)
{
    (void)query;
    const struct pod_term *wanted = subject;
    if (!sieve_may_hold(&host->sieve, wanted->identity))
        return 0;

    int32_t count = 0;
    FOR_EACH (resident, host->residents)
        FOR_EACH (term, resident->pod->shape->affinity.terms)
            count += term->identity == wanted->identity;
    return count;
}

static bool spread_covers(const struct query *query, const struct spread *spread,
                          const struct host *host)
{
    const struct affinity *affinity = &query->shape->affinity;
    struct labels labels = host->node->meta.labels;
    FOR_EACH (other, affinity->spreads)
        if (other != spread && other->required == spread->required &&
            !labels_find(labels, other->topology_key))
            return false;
    return (!spread->honours_affinity || affinity_accepts(affinity, host->name, labels)) &&
           (!spread->honours_taints || !untolerated_taint(query->shape, host->node, NULL));
}

static int32_t count_spread_among(const struct query *query, const struct spread *spread,
                                  const struct host *host, bool counts_promises)
{
    if (!spread_covers(query, spread, host))
        return CENSUS_LEFT_OUT;
    if (spread->pods.requirements.count == 0) /* as in Kubernetes, though it selects every pod */
        return 0;
    if (!sieve_may_match(&host->sieve, &spread->pods))
        return 0;

    int32_t count = 0;
    FOR_EACH (resident, host->residents) {
        const struct object *other = &resident->pod->meta;
        count += other->ns == query->pod->meta.ns && !other->deleted_ms &&
                 (counts_promises || !resident_is_promised(resident)) &&
                 selector_matches(&spread->pods, other->labels);
    }
    return count;
}

static int32_t count_spread(const struct query *query, const void *subject, const struct host *host)
{
    return count_spread_among(query, subject, host, true);
}

static int32_t count_sure_spread(const struct query *query, const void *subject,
                                 const struct host *host)
{
    return count_spread_among(query, subject, host, false);
}

static uint64_t namespaces_stamp(const struct query *query, const struct pod_term *term)
{
    return term_needs_namespaces(term) ? query->cluster->namespaces_stamp : 0;
}

const struct probe *probe_matching(struct query *query, const struct pod_term *term)
{
    const char *key = arena_printf(query->arena, "matching %" PRIu64 " %s",
                                   namespaces_stamp(query, term), term->identity->text);
    return probe_open(query, key, term->topology_key, count_matching, term);
}

const struct probe *probe_matching_all(struct query *query, const struct pod_term *term)
{
    const char *key = arena_printf(query->arena, "matching-all %" PRIu64 " %" PRIu64,
                                   query->cluster->namespaces_stamp, query->shape->serial);
    return probe_open(query, key, term->topology_key, count_matching_all, NULL);
}

const struct probe *probe_carrying(struct query *query, const struct pod_term *term)
{
    const char *key = arena_printf(query->arena, "carrying %s", term->identity->text);
    return probe_open(query, key, term->topology_key, count_carrying, term);
}

const struct probe *probe_spread(struct query *query, const struct spread *spread)
{
    const char *key = arena_printf(query->arena, "spread %" PRIu64 " %td", query->shape->serial,
                                   spread - query->shape->affinity.spreads.items);
    return probe_open(query, key, spread->topology_key, count_spread, spread);
}

const struct probe *probe_sure_spread(struct query *query, const struct spread *spread)
{
    const char *key =
        arena_printf(query->arena, "sure-spread %" PRIu64 " %td", query->shape->serial,
                     spread - query->shape->affinity.spreads.items);
    return probe_open(query, key, spread->topology_key, count_sure_spread, spread);
}

bool pod_awaits(const struct cluster *cluster, const struct pod *pod, const struct pod *other)
{
    FOR_EACH (term, pod->shape->affinity.terms)
        if (term_is_required_affinity(term) && term_matches(cluster, term, other))
            return true;
    FOR_EACH (spread, pod->shape->affinity.spreads)
        if (spread->required && other->meta.ns == pod->meta.ns &&
            selector_matches(&spread->pods, other->meta.labels))
            return true;
    return false;
}
