#include "scheduler/queue_metrics.h"

#include "explain/queues/survey.h"
#include "net/clock.h"
#include "scheduler/queue_news.h"

/* Any pod can have a rule create a queue, so the series need a bound. */
enum {
    MOST_QUEUES = 500,
    MOST_RESOURCES = 8
};

struct reports {
    const struct queue_report **items;
    size_t count, capacity;
};

/* Those of the file, then the shallow ones, whose figures include what is left out below. */
static int compare_standing(const void *first, const void *second)
{
    const struct queue *a = (*(const struct queue_report *const *)first)->queue,
                       *b = (*(const struct queue_report *const *)second)->queue;
    if (!a->spec != !b->spec)
        return !a->spec - !b->spec;
    return a->depth != b->depth ? a->depth - b->depth : strcmp(a->path, b->path);
}

static void put_figure(struct metric metric, const struct queue_report *report, enum figure figure)
{
    size_t shown = 0;
    FOR_EACH (figures, report->resources)
        if (figures->is_notable && shown++ < MOST_RESOURCES &&
            figures->milli[figure] != FIGURE_UNSET)
            metric_sample(metric, (double)figures->milli[figure] / 1000, "queue",
                          report->queue->path, "resource", figures->name, NULL);
}

static void put_figures(struct buffer *out, struct reports reports)
{
    static const struct {
        const char *name, *help;
    } series[FIGURE_COUNT] = {
        {"berth_queue_held", "What a queue's pods hold, in cards, cores or bytes."},
        {"berth_queue_terminating", "What its terminating pods still hold."},
        {"berth_queue_promised", "What is nominated or reserved for its waiting pods."},
        {"berth_queue_asked", "What its waiting pods ask for."},
        {"berth_queue_guaranteed", "Its guarantee, where it has one."},
        {"berth_queue_max", "Its maximum, where it has one; for the root, what the nodes offer."},
    };
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        struct metric metric =
            metric_begin(out, series[figure].name, METRIC_GAUGE, series[figure].help);
        FOR_EACH (report, reports)
            put_figure(metric, *report, figure);
    }
}

static void put_applications(struct buffer *out, struct reports reports)
{
    struct metric metric = metric_begin(out, "berth_queue_applications", METRIC_GAUGE,
                                        "Applications that hold something, or nothing yet.");
    FOR_EACH (report, reports) {
        const char *path = (*report)->queue->path;
        metric_sample(metric, (double)(*report)->running_applications, "queue", path, "state",
                      "running", NULL);
        metric_sample(metric, (double)(*report)->waiting_applications, "queue", path, "state",
                      "waiting", NULL);
    }
}

static void put_contention(struct buffer *out, struct reports reports)
{
    struct metric metric = metric_begin(out, "berth_queue_share_ratio", METRIC_GAUGE,
                                        "What it holds against its guarantee, or else its reach.");
    FOR_EACH (report, reports)
        metric_sample(metric, (double)(*report)->share / 1e6, "queue", (*report)->queue->path,
                      NULL);

    metric = metric_begin(out, "berth_queue_waiting_pods", METRIC_GAUGE, "Pods that wait in it.");
    FOR_EACH (report, reports)
        metric_sample(metric, (double)(*report)->waiting_pods, "queue", (*report)->queue->path,
                      NULL);

    int64_t now_ms = clock_wall_ms();
    metric = metric_begin(out, "berth_queue_oldest_wait_seconds", METRIC_GAUGE,
                          "The age of its oldest waiting pod; 0 with none.");
    FOR_EACH (report, reports) {
        int64_t waited_ms = pod_waited_ms((*report)->oldest_waiting, now_ms);
        metric_sample(metric, (double)GREATER(waited_ms, 0) / 1000, "queue", (*report)->queue->path,
                      NULL);
    }
}

static void put_file_state(struct buffer *out, const struct term *term)
{
    struct bad_file bad = queue_news_bad_file(term);
    struct metric metric = metric_begin(out, "berth_queue_file_bad", METRIC_GAUGE,
                                        "1 while the stored queue file is bad, by its effect.");
    metric_sample(metric, bad.object && bad.is_refused, "effect", "refused", NULL);
    metric_sample(metric, bad.object && !bad.is_refused, "effect", "blocking", NULL);
}

void queue_metrics_put(struct buffer *out, const struct term *term)
{
    SCOPED(queue_survey_free) struct queue_survey survey = queue_survey_take(term->cluster);
    AUTO_VEC struct reports reports = {0};
    FOR_EACH (report, survey.queues)
        VEC_PUSH(reports, *report);
    SORT(reports, compare_standing);
    reports.count = LESSER(reports.count, MOST_QUEUES);

    put_figures(out, reports);
    put_applications(out, reports);
    put_contention(out, reports);
    put_file_state(out, term);
    metric_sample(metric_begin(out, "berth_queue_rejected_pods", METRIC_GAUGE,
                               "Waiting pods that no queue takes."),
                  (double)survey.rejected_pods, NULL);
    metric_sample(metric_begin(out, "berth_queue_omitted_queues", METRIC_GAUGE,
                               "Queues that have no series, since there are too many."),
                  (double)(survey.queues.count - reports.count), NULL);
}
