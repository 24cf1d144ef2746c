/* The jobs of a trace, from the rows of a table. */
#pragma once

#include "format/csv.h"

struct trace_job {
    size_t line;
    const char *name, *user; /* each may be empty */
    const char *queue;       /* in lower case */
    int64_t arrival_ms;      /* since the first job's */
    int64_t run_ms;
    int64_t declared_ms; /* 0 if it declares no run time */
    int64_t gpus_milli, cpu_milli, memory_bytes;
    int32_t priority;
};

struct trace {
    SPAN(struct trace_job) jobs; /* one at least, by arrival and then by line */
    bool has_declared;           /* as a column */
    bool
        may_count_days; /* its arrivals were read as seconds, but look like a spreadsheet's dates */
    struct texts unused_columns;
};

/* Borrows the table's texts. Errors name the line and the column. */
int trace_parse(struct arena *arena, const struct csv *csv, struct trace *ret, struct error *err);

/* Has each job declare that many thousandths of its run time; with 0, none. */
void trace_declare(struct trace *trace, int64_t factor_milli);
