#include "net/metrics.h"

#include <inttypes.h>

#include "base/text.h"

struct metric metric_begin(struct buffer *out, const char *name, enum metric_type type,
                           const char *help)
{
    static const char *const types[] = {"counter", "gauge", "histogram"};
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, types[type]);
    return (struct metric){out, name};
}

/* One byte that is not UTF-8, as in a card's serial number, would lose the whole scrape. */
static void put_label_value(struct buffer *out, const char *value)
{
    while (*value) {
        size_t length = text_utf8_length(value);
        if (length == 0)
            buffer_puts(out, "\uFFFD");
        else if (*value == '\\' || *value == '"' || *value == '\n')
            buffer_printf(out, "\\%c", *value == '\n' ? 'n' : *value);
        else
            buffer_append(out, value, length);
        value += GREATER(length, 1);
    }
}

void metric_sample_with(struct metric metric, double value, const char *const *labels, size_t count)
{
    buffer_puts(metric.out, metric.name);
    for (size_t i = 0; i + 1 < count; i += 2) {
        buffer_printf(metric.out, "%c%s=\"", i ? ',' : '{', labels[i]);
        put_label_value(metric.out, labels[i + 1]);
        buffer_putc(metric.out, '"');
    }
    buffer_printf(metric.out, "%s %.15g\n", count ? "}" : "", value);
}

void metric_sample(struct metric metric, double value, ...)
{
    AUTO_VEC struct text_list labels = {0};
    va_list arguments;
    va_start(arguments, value);
    for (const char *text; (text = va_arg(arguments, const char *));)
        VEC_PUSH(labels, text);
    va_end(arguments);
    metric_sample_with(metric, value, labels.items, labels.count);
}

static int64_t bound_us(size_t bucket)
{
    return INT64_C(16) << 2 * bucket;
}

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        histogram->buckets[i] += duration_us <= bound_us(i);
    histogram->count++;
    histogram->sum_us += duration_us;
}

void metric_histogram(struct metric metric, const struct histogram *histogram)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        buffer_printf(metric.out, "%s_bucket{le=\"%.9g\"} %" PRIu64 "\n", metric.name,
                      (double)bound_us(i) / 1e6, histogram->buckets[i]);
    buffer_printf(metric.out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", metric.name,
                  histogram->count);
    buffer_printf(metric.out, "%s_sum %.6f\n", metric.name, (double)histogram->sum_us / 1e6);
    buffer_printf(metric.out, "%s_count %" PRIu64 "\n", metric.name, histogram->count);
}
