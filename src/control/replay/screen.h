/* Before a replay: clearing the cluster, and finding the jobs that could never run on it. */
#pragma once

#include "control/replay/replay.h"
#include "control/replay/workload.h"

/* The trace is the workload, so only the pods that never end by themselves stay. */
void screen_pods(struct cluster *cluster, const struct replay_options *options,
                 struct replay *replay);

/* Gives its obstacle to each job that could not start even if it had the cluster to itself. */
void screen_jobs(struct arena *arena, struct workshop *workshop,
                 const struct replay_options *options, struct replay *replay);

/* Why the job could not start on the cluster as it is, however long it had waited; or NULL. */
const char *screen_job(struct arena *arena, struct workshop *workshop,
                       const struct replay_options *options, const struct trace_job *job);
