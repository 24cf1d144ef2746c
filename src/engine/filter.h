/* The rules that a node must pass. Each is a row of the table in filter.c, in a file of its own. */
#pragma once

#include "engine/query.h"

struct filter {
    /* Once for each query. Returns what `check` needs, or NULL if the filter has nothing to say of
     * this pod. It may object to the pod as a whole. If this is absent, `check` always runs. */
    const void *(*prepare)(struct query *query);

    /* Optional. */
    void (*check)(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement);

    /* The verdict follows from the pod's shape and the host alone, so it is kept. */
    bool by_shape;
};

extern const struct filter FILTER_READINESS, FILTER_NODE_NAMES, FILTER_CLOSED, FILTER_CORDON,
    FILTER_TAINTS, FILTER_NODE_AFFINITY, FILTER_PORTS, FILTER_RESOURCES, FILTER_GPUS, FILTER_CLAIMS,
    FILTER_VOLUME_CONFLICTS, FILTER_ATTACH_LIMITS, FILTER_VOLUME_BINDING, FILTER_VOLUME_ZONE,
    FILTER_SPREAD, FILTER_POD_AFFINITY, FILTER_ALIGNMENT, FILTER_DEVICES, FILTER_GANG_DOMAIN,
    FILTER_QUEUE, FILTER_QUOTA;

/* False if the query has an objection. */
bool filters_prepare(struct query *query);

/* Runs the prepared filters from `first` up to `end`. Stops at the first that refuses, as
 * kube-scheduler does, unless the judgement asks for details. */
void filters_check(const struct query *query, size_t first, size_t end, const struct host *host,
                   struct judgement *judgement);

bool filters_accept(const struct query *query, const struct host *host);

/* The cards, volumes and devices for the pod on a host that passes the filters. */
struct placement placement_on(const struct query *query, const struct host *host);

/* The rest is what single filters know beyond their verdicts. Each is in its filter's file. */

/* The first taint after `after`, or the first of all, that keeps the pod off the node. */
const struct taint *untolerated_taint(const struct shape *shape, const struct node *node,
                                      const struct taint *after);

/* The cards that the pod gets, within its quotas, on a host that passes the filters. */
struct allocation cards_choose(const struct query *query, const struct host *host);

/* The quota that keeps waiting a pod that fits nowhere: one that refuses it on `stopped`, a node
 * that it otherwise fits; or, if that is NULL, on every node with such GPUs, however full. */
struct refusal quotas_find_obstacle(const struct query *query, const struct host *stopped);

/* The limit that refuses the pod on a node that has REASON_QUEUE_FULL. */
struct queue_refusal queue_find_obstacle(const struct query *query, const struct host *host);

/* How the pod's unbound claims would be met on a host that passes the filters. */
struct volume_choices volumes_choose(const struct query *query, const struct host *host);

/* How the pod's ResourceClaims would be met on a host that passes the filters. */
struct device_choices devices_choose(const struct query *query, const struct host *host);

/* For a pod that fits nowhere: what berth could not judge on `unsure`, a node that has
 * REASON_DEVICES_UNSURE; or, if that is NULL, of its extended resources. May be NULL. */
const char *devices_find_doubt(const struct query *query, const struct host *unsure);
