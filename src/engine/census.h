/* Counts of pods by topology domain. A census outlives its query, and counts again only the nodes
 * that have changed since. */
#pragma once

#include "engine/query.h"

enum {
    CENSUS_LEFT_OUT = -1
};

/* The pods that count on a host, or CENSUS_LEFT_OUT if the host is to have no part. */
typedef int32_t census_counter(const struct query *query, const void *subject,
                               const struct host *host);

/* A census in use by a query. */
struct probe;

/* `key` must name all that the counter depends on, other than the host. With no topology key, the
 * whole cluster is one domain. */
const struct probe *probe_open(struct query *query, const char *key, symbol topology_key,
                               census_counter *counter, const void *subject);

/* Brings all the query's probes up to date after a trial has changed one host. */
void probes_refresh(const struct query *query, const struct host *host);

/* The pods in the host's domain, or CENSUS_LEFT_OUT if the host lacks the topology key. */
int64_t probe_count(const struct probe *probe, const struct host *host);

/* Whether every node has the topology key. */
bool probe_covers_all(const struct probe *probe);

int64_t probe_total(const struct probe *probe);

/* The count of the emptiest domain, or 0 if there are fewer than `min_domains`. */
int64_t probe_lowest(const struct probe *probe, int32_t min_domains);
