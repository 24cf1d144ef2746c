/* One pod being judged against one cluster: what its filters and scores work from. */
#pragma once

#include "engine/memo.h"
#include "engine/refusal.h"
#include "engine/settings.h"
#include "model/cluster.h"

enum {
    MAX_FILTERS = 17
};

/* A claim of the pod's, with all that was looked up for it. */
struct resolved_claim {
    const struct claim *claim;
    const struct storage_class *storage; /* NULL if it has none, or that is missing */
    const struct volume *volume;         /* NULL unless it is bound to one that exists */
    bool ephemeral;
};

struct query {
    struct cluster *cluster;
    const struct engine_settings *settings;
    struct memos *memos;
    struct arena *arena; /* lasts until the next query */
    const struct pod *pod;
    const struct shape *shape;
    symbol promised_node; /* where the pod has a hold or was nominated, if anywhere */

    /* Filled as the filters are prepared. */
    struct refusal objection; /* to the pod as a whole */
    SPAN(struct resolved_claim) claims;
    struct probe *probes;
    const struct quotas *quotas; /* NULL if none can concern the pod */
    struct active_filter {
        const struct filter *filter;
        const void *prepared;
    } filters[MAX_FILTERS];
    size_t filter_count, by_shape_count; /* those by shape come first */
};

/* Notes an objection, unless there is one already. Returns NULL, for a `prepare` to pass on. */
void *query_object(struct query *query, struct refusal objection);

/* Objects, and returns false, unless the cluster holds all of that kind. */
bool query_needs(struct query *query, enum kind kind);
