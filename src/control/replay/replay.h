/* Plays the scheduler through a trace, on a simulated clock. Every write succeeds at once, a pod
 * starts when it is bound, and one that ends or is evicted is gone in the same instant. */
#pragma once

#include "control/control.h"
#include "control/replay/trace.h"

struct replay_options {
    struct control_settings control;
    enum vendor vendor;
    int64_t now_ms;        /* of the cluster, if that is known */
    bool is_fifo;          /* a job is submitted only once the one before it has started */
    bool drops_services;   /* and keeps only the pods that are tied to their nodes */
    bool takes_every_turn; /* as the live scheduler does, which is far slower */

    /* Puts into words why a job can never run. */
    void (*describe)(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                     const struct decision *decision);
};

/* What became of a job. Times count from the first arrival. */
struct fate {
    const struct trace_job *job;
    const char *obstacle;     /* NULL unless it never ran to its end */
    int64_t start_ms, end_ms; /* of its last run */
    int64_t waited_ms;        /* before all its runs together */
    int64_t lost_ms;          /* of runs that were evicted */
    int64_t evictions;
};

/* GPU time, in thousandths of a card times milliseconds. */
struct period {
    int64_t length_ms;
    wide held;
};

struct replay {
    SPAN(struct fate) fates; /* in the trace's order */
    int64_t cards;
    size_t pods_kept, pods_dropped, pods_evicted; /* of those that the cluster had */
    int64_t kept_milli;                           /* of cards, that the kept ones held at first */

    struct period whole;    /* from the first arrival to the last end */
    struct period arrivals; /* from the first arrival to the last */
    struct period waiting;  /* whenever a job waited */
};

/* The result is in the arena, and borrows the trace. The cluster is left without the pods that were
 * dropped or evicted. */
struct replay replay_run(struct arena *arena, struct cluster *cluster, const struct trace *trace,
                         struct replay_options options);
