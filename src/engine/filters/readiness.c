/* Whether the pod can be judged at all. */
#include "engine/filter.h"

static const void *prepare(struct query *query)
{
    const struct pod *pod = query->pod;
    const struct pod_waiting *waiting = pod->waiting;

    if (waiting && waiting->gates.count > 0)
        return query_refuse_pod(query, (struct refusal){.reason = REASON_GATED});
    if (!query_needs_sound(query, &pod->meta))
        return NULL;
    if (waiting && waiting->unsupported.gap >
                       (engine_owns(query->settings, pod) ? GAP_NONE : query->settings->overlooks))
        return query_refuse_pod(
            query, (struct refusal){REASON_UNSUPPORTED, .subject = waiting->unsupported.text});

    /* The kubelet calls a device plugin only for a container that names its resource. */
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (ask->count_implied && query->settings->live)
            return query_refuse_pod(query, (struct refusal){REASON_COUNT_IMPLIED,
                                                            .subject = VENDORS[ask->vendor].count});

    if (query_needs(query, KIND_NODE) && query_needs(query, KIND_POD) &&
        query->cluster->nodes.count == 0)
        query_refuse_pod(query, (struct refusal){.reason = REASON_NO_NODES});
    return NULL;
}

const struct filter FILTER_READINESS = {.prepare = prepare};
