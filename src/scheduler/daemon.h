/* What the files of this layer share. */
#pragma once

#include "kube/lease.h"
#include "net/metrics.h"
#include "scheduler/scheduler.h"

/* Since the process started. */
struct statistics {
    uint64_t binds[OUTCOME_UNKNOWN + 1];
    uint64_t refusals, evictions;
    uint64_t comparisons[COMPARISON_COUNT];
    uint64_t lists[KIND_TYPED_COUNT], undecodable[KIND_TYPED_COUNT];
    uint64_t reports_dropped;
    struct histogram decisions;
};

struct daemon {
    const struct scheduler_options *options;
    struct loop *loop;
    struct kube_client *client;
    struct lease *lease;     /* NULL with no election */
    struct term *term;       /* NULL on a standby */
    struct webhook *webhook; /* NULL if it is off */
    struct timer *stop_timer;
    int64_t started_ms;
    int64_t stop_by_ms; /* 0 until it is told to stop */
    struct statistics statistics;
    char hostname[256];
};

/* Whether it may write to the cluster at this instant. */
bool daemon_may_write(const struct daemon *daemon);
