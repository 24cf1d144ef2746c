/* Prometheus' text format.
 *
 *     struct metric binds = metric_begin(out, "berth_binds_total", METRIC_COUNTER, "Bindings.");
 *     metric_sample(binds, 12, "result", "done", NULL);
 */
#pragma once

#include "base/buffer.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM
};

struct metric {
    struct buffer *out;
    const char *name;
};

struct metric metric_begin(struct buffer *out, const char *name, enum metric_type type,
                           const char *help);

/* Followed by the names and values of labels, then NULL. */
void metric_sample(struct metric metric, double value, ...) __attribute__((sentinel));

/* The same, with those in an array. */
void metric_sample_with(struct metric metric, double value, const char *const *labels,
                        size_t count);

enum {
    HISTOGRAM_BUCKETS = 11
};

/* Of durations, in buckets that grow fourfold from 16 microseconds. Zeroed, it is empty. */
struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS], count;
    int64_t sum_us;
};

void histogram_add(struct histogram *histogram, int64_t duration_us);
void metric_histogram(struct metric metric, const struct histogram *histogram);
