/* A node's zones as far as can be known: its topology, set against the pods that it has now. */
#pragma once

#include "engine/numa/admission.h"
#include "engine/query.h"

struct zone_view {
    const struct numa_topology *topology;
    struct zone_stock stock; /* as reported, with what evictions are sure to free */
    struct zone_stock
        forecast;            /* once the uncounted are admitted, if in the order that they came */
    struct amounts unplaced; /* held by counted pods, and yet not shown as in use */
    VEC(struct resident) uncounted;
    struct rivals rivals; /* of those */
    bool expects_news;    /* some of those are about to be reported */
    int64_t changes_ms;   /* when time alone next changes it, or 0 */

    /* What the filter last said, since replicas come in runs. */
    struct {
        uint64_t shape_serial;
        bool is_of_gang;
        struct verdict verdict;
    } last;
};

struct zone_views;

/* What is kept of all nodes between queries. */
struct zone_views *zone_views_of(const struct query *query);

/* NULL if the node aligns nothing. Borrowed until the host or the query changes. */
struct zone_view *zone_view_of(struct zone_views *views, const struct query *query,
                               const struct host *host);

/* The zones with nothing on the node. */
struct zone_stock zone_stock_when_empty(const struct numa_topology *topology);
