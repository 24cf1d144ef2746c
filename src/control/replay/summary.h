/* The waits of a replay, by queue and by size of job. */
#pragma once

#include "control/replay/replay.h"

/* Of the jobs that ran, but for `never_ran`. Percentiles are by nearest rank. */
struct job_figures {
    const char *name;
    int64_t jobs, never_ran, evictions;
    wide work, lost; /* GPU time, in thousandths of a card times milliseconds */
    int64_t mean_ms, median_ms, p95_ms, longest_ms;
};

struct breakdown {
    struct job_figures *items;
    size_t count;
};

struct summary {
    struct job_figures all;
    struct breakdown queues; /* by name */
    struct breakdown sizes;  /* smallest first, and only those that the trace has */
    int64_t cut_short;       /* jobs that were ended at the run time that they declared */
};

struct summary replay_summarise(struct arena *arena, const struct replay *replay);
