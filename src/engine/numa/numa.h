/* Foreseeing the kubelet's Topology Manager. The filter and the score are in their tables; this is
 * what the rest of berth asks. */
#pragma once

#include "engine/cards.h"

enum {
    /* How long an exporter may take to report a pod. Some look only once a minute. */
    TOPOLOGY_LAG_MS = 90 * 1000
};

/* As cards_fit, but with the cards in the zones that the kubelet will give to their containers. */
bool numa_cards_fit(const struct query *query, const struct host *host, struct card_choice *choice);

/* When time alone could let the pod be aligned on some node, or 0. */
int64_t numa_due_ms(const struct query *query);

/* Whether the node's kubelet refuses pods by zones that show more in use than its pods hold. */
bool numa_counts_departed(const struct cluster *cluster, const char *node_name);
