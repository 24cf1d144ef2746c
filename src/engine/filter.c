#include "engine/filter.h"

/* In kube-scheduler's order, which decides the reason that a node is counted under. Queues and
 * quotas come last, so that a node counted under them is one that the pod otherwise fits.
 * Those that go by shape must come before any other that has a `check`. */
static const struct filter *const FILTERS[] = {
    &FILTER_READINESS,
    &FILTER_NODE_NAMES,
    &FILTER_CLOSED,
    &FILTER_CORDON,
    &FILTER_TAINTS,
    &FILTER_NODE_AFFINITY,
    &FILTER_PORTS,
    &FILTER_RESOURCES,
    &FILTER_GPUS,
    &FILTER_CLAIMS,
    &FILTER_VOLUME_CONFLICTS,
    &FILTER_ATTACH_LIMITS,
    &FILTER_VOLUME_BINDING,
    &FILTER_VOLUME_ZONE,
    &FILTER_SPREAD,
    &FILTER_POD_AFFINITY,
    &FILTER_ALIGNMENT,
    &FILTER_DEVICES,
    &FILTER_GANG_DOMAIN,
    &FILTER_QUEUE,
    &FILTER_QUOTA,
};

_Static_assert(COUNT_OF(FILTERS) <= MAX_FILTERS, "a query has room for every filter");

bool filters_prepare(struct query *query)
{
    for (size_t i = 0; i < COUNT_OF(FILTERS) && !query->objection.reason; i++) {
        const struct filter *filter = FILTERS[i];
        const void *prepared = filter->prepare ? filter->prepare(query) : query;
        if (!prepared || !filter->check)
            continue;

        assert(!filter->by_shape || query->by_shape_count == query->filter_count);
        query->filters[query->filter_count++] = (struct active_filter){filter, prepared};
        query->by_shape_count += filter->by_shape;
    }
    return !query->objection.reason;
}

void filters_check(const struct query *query, size_t first, size_t end, const struct host *host,
                   struct judgement *judgement)
{
    for (size_t i = first; i < end && (judgement->details || !judgement->verdict.reasons); i++)
        query->filters[i].filter->check(query, query->filters[i].prepared, host, judgement);
}

bool filters_accept(const struct query *query, const struct host *host)
{
    struct judgement judgement = {0};
    filters_check(query, 0, query->filter_count, host, &judgement);
    return !judgement.verdict.reasons;
}

struct placement placement_on(const struct query *query, const struct host *host)
{
    return (struct placement){host, cards_choose(query, host), volumes_choose(query, host),
                              .devices = devices_choose(query, host)};
}
