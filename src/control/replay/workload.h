/* The objects that stand for a job of a trace: a pod or, if no node is large enough, a gang. */
#pragma once

#include "control/replay/trace.h"
#include "model/cluster.h"

struct workshop {
    struct cluster *cluster;
    enum vendor vendor;
    const char *scheduler;

    /* Private. */
    int64_t largest_node, usual_node; /* in cards */
    struct map addresses;             /* by the trace's name for a queue */
    struct arena arena, scratch;
};

/* One try at running a job. */
struct submission {
    const struct trace_job *job;
    int64_t created_ms;
    size_t number; /* which no other has */
};

/* The queue books must have been configured. */
struct workshop workshop_open(struct cluster *cluster, enum vendor vendor, const char *scheduler);
void workshop_close(struct workshop *workshop);

size_t workload_count_pods(const struct workshop *workshop, const struct trace_job *job);

/* What it holds while it runs: a share is rounded up to a whole percentage of each card. */
int64_t workload_held_milli(const struct trace_job *job);

/* What the kubelet lets it run for. */
int64_t workload_run_ms(const struct trace_job *job);

/* These return a reference. With a hold, the pod is bound there and started at that time. */
const struct object *workload_pod(struct workshop *workshop, const struct submission *submission,
                                  size_t member, const struct hold *hold, int64_t started_ms);
const struct object *workload_group(struct workshop *workshop, const struct trace_job *job);
