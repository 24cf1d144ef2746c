/* One pod being judged against one cluster: what its filters and scores work from. */
#pragma once

#include "engine/memo.h"
#include "engine/preempt/rights.h"
#include "engine/settings.h"
#include "model/cluster.h"

enum {
    MAX_FILTERS = 24
};

/* A claim of the pod's, with all that was looked up for it. */
struct resolved_claim {
    const struct claim *claim;
    const struct storage_class *storage; /* NULL if it has none, or that is missing */
    const struct volume *volume;         /* NULL unless it is bound to one that exists */
    bool ephemeral;
};

/* The nodes that have these labels. */
struct domain {
    struct label labels[2];
    size_t count;
};

/* What the job that a pod belongs to adds to the question. Each may be left out. */
struct brief {
    symbol promised_node; /* where the pod has a hold or was nominated */
    const struct domain *domain;
    const struct holdings *asked; /* of its queue, if that is more than its own */
    bool ignores_amounts;         /* that its queue limits, but not the number of applications */
    const struct preemption_terms *terms;
    const struct claimant *claimant; /* goes with `terms` */
    struct pursuit *pursuit;         /* of a job; may be NULL */
    bool lists_feasible;
};

struct query {
    struct cluster *cluster;
    const struct engine_settings *settings;
    struct memos *memos;
    struct packer *packer;
    struct arena *arena; /* lasts until the next query */
    const struct pod *pod;
    const struct shape *shape;
    const struct brief *brief;
    int64_t now_ms;

    /* Filled as the filters are prepared. */
    struct refusal objection; /* to the pod as a whole */
    struct queue_refusal queue_refusal;
    SPAN(struct resolved_claim) claims;
    const struct wanted_devices *devices; /* NULL if it has no ResourceClaims to judge */
    struct probe *probes;
    const struct quotas *quotas; /* NULL if none can concern the pod */
    struct zone_views *zones;    /* NULL if no NUMA topology can */
    struct active_filter {
        const struct filter *filter;
        const void *prepared;
    } filters[MAX_FILTERS];
    size_t filter_count, by_shape_count; /* those by shape come first */
};

/* Notes an objection, unless there is one already. Returns NULL, for a `prepare` to pass on. */
void *query_refuse_pod(struct query *query, struct refusal objection);

/* Objects, and returns false, unless the cluster holds all of that kind. */
bool query_needs(struct query *query, enum kind kind);

/* Objects, and returns false, if berth could not read all of the object. Takes NULL. */
bool query_needs_sound(struct query *query, const struct object *object);
