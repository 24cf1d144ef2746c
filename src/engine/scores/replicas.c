/* The replicas of a service that wants no GPU keep apart, as they do under kube-scheduler. */
#include "engine/census.h"
#include "engine/score.h"

static int32_t count_siblings(const struct query *query, const void *unused,
                              const struct host *host)
{
    (void)unused;
    const struct pod *pod = query->pod;
    if (!sieve_may_hold(&host->sieve, pod->owner_name))
        return 0;

    int32_t count = 0;
    FOR_EACH (resident, host->residents) {
        const struct pod *other = resident->pod;
        count += other->owner_name == pod->owner_name && other->owner_kind == pod->owner_kind &&
                 other->meta.ns == pod->meta.ns && !other->meta.deleted_ms;
    }
    return count;
}

static const void *prepare_by_node(struct query *query)
{
    const struct pod *pod = query->pod;
    bool has_own_wish =
        pod->shape->affinity.spreads.count > 0 || pod->shape->gpus.node_packing == PACKING_TIGHT;
    bool is_replica = pod->owner_name && !symbol_is(pod->owner_kind, "Job") && !pod->tied_to_node;
    return is_replica && !pod->shape->wants_gpus && !has_own_wish ? query : NULL;
}

static int64_t rate_by_node(const struct query *query, const void *prepared,
                            const struct host *host)
{
    return -count_siblings(query, prepared, host);
}

static const void *prepare_by_zone(struct query *query)
{
    const struct pod *pod = query->pod;
    symbol zone = symbol_find(&query->cluster->catalog.symbols, ZONE_LABEL);
    if (!zone || !prepare_by_node(query))
        return NULL;
    const char *key = arena_printf(query->arena, "siblings %s/%s/%s", pod->meta.ns->text,
                                   symbol_text(pod->owner_kind), pod->owner_name->text);
    return probe_open(query, key, zone, count_siblings, NULL);
}

static int64_t rate_by_zone(const struct query *query, const void *probe, const struct host *host)
{
    (void)query;
    int64_t siblings = probe_count(probe, host);
    return siblings == CENSUS_LEFT_OUT ? 0 : -siblings;
}

static int64_t ceiling_by_zone(const void *probe)
{
    return probe_covers_all(probe) ? -probe_lowest(probe, 0) : 0;
}

const struct score SCORE_REPLICAS_BY_NODE = {prepare_by_node, rate_by_node, TIER_REPLICAS_BY_NODE,
                                             .weight = 1, .ceiling = score_ceiling_zero};
const struct score SCORE_REPLICAS_BY_ZONE = {prepare_by_zone, rate_by_zone, TIER_REPLICAS_BY_ZONE,
                                             .weight = 1, .ceiling = ceiling_by_zone};
