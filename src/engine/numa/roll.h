/* Which of a node's pods its topology counts. */
#pragma once

#include "engine/numa/need.h"
#include "model/cluster.h"

struct roll_entry {
    struct resident resident;
    struct pinned_total total;
    bool is_evicted; /* in a trial, so that the topology cannot know of it */
    bool is_counted;
};

struct roll {
    VEC(struct roll_entry) entries; /* in the order that they came to the node; holds last */
    struct amounts in_use;          /* as the topology has it */
    bool is_proven;                 /* by the fingerprint */
    int64_t changes_ms;             /* when time alone next changes it, or 0 */
};

struct roll roll_call(const struct cluster *cluster, const struct host *host,
                      const struct numa_topology *topology, int64_t now_ms);
void roll_free(struct roll *roll);

/* Whether an exporter may yet be about to report the pod. */
bool roll_is_recent(const struct roll_entry *entry, int64_t now_ms);

/* Whether the kubelet is yet to judge it, as far as can be told. */
bool resident_awaits_admission(const struct resident *resident);
