#include "cli/queues_output.h"
#include "format/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

static void write_milli(struct json_writer *json, const char *key, wide milli)
{
    char text[32];
    int length = snprintf(text, sizeof(text), "%" PRId64 ".%03d", wide_clamp(milli / 1000),
                          (int)(milli % 1000));
    while (text[length - 1] == '0')
        length--;
    text[length - (text[length - 1] == '.')] = '\0';
    json_tree(json, key, &(struct tree){.type = TREE_NUMBER, .text = text});
}

/* null if it is negative. */
static void write_optional(struct json_writer *json, const char *key, int64_t value)
{
    if (value < 0)
        json_string(json, key, NULL);
    else
        json_int(json, key, value);
}

static void write_wait(struct json_writer *json, const struct pod *pod, int64_t now_ms)
{
    int64_t waited_ms = pod_waited_ms(pod, now_ms);
    json_string(json, "oldestWaitingPod", pod ? pod->meta.key : NULL);
    write_optional(json, "oldestWaitSeconds", waited_ms < 0 ? -1 : waited_ms / 1000);
}

static void write_figure(struct json_writer *json, const struct queue_report *report,
                         enum figure figure)
{
    json_begin_object(json, FIGURE_NAMES[figure]);
    FOR_EACH (figures, report->resources)
        if (resource_has_figure(figures, figure))
            write_milli(json, figures->name, figures->milli[figure]);
    json_end_object(json);
}

static void write_queue(struct json_writer *json, const struct queue_report *report, int64_t now_ms)
{
    const struct queue *queue = report->queue;
    json_begin_object(json, NULL);
    json_string(json, "path", queue->path);
    json_string(json, "parent", queue->parent ? queue->parent->path : NULL);
    json_bool(json, "leaf", report->is_leaf);
    json_bool(json, "configured", queue->spec);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        write_figure(json, report, figure);
    write_milli(json, "share", report->share / 1000);
    json_int(json, "runningApplications", (int64_t)report->running_applications);
    json_int(json, "waitingApplications", (int64_t)report->waiting_applications);
    write_optional(json, "maxApplications",
                   queue->terms.max_applications ? queue->terms.max_applications : -1);
    json_int(json, "waitingPods", (int64_t)report->waiting_pods);
    write_wait(json, report->oldest_waiting, now_ms);
    json_end_object(json);
}

static void write_holdings(struct json_writer *json, const char *key,
                           const struct holdings *holdings)
{
    SCOPED(tally_free) struct tally tally = {0};
    holdings_list(holdings, &tally);
    json_begin_object(json, key);
    FOR_EACH (entry, tally)
        write_milli(json, entry->name, entry->milli);
    json_end_object(json);
}

static void write_application(struct json_writer *json, const struct queues_view *view,
                              const struct application_report *report)
{
    const char *slash = strchr(report->key, '/');
    json_begin_object(json, NULL);
    json_string(json, "namespace", report->oldest->meta.ns->text);
    json_string(json, "name", slash ? slash + 1 : NULL);
    json_string(json, "queue", report->queue->path);
    json_string(json, "user", queue_books_user(view->survey->books, report->oldest));
    json_string(json, "state", report->state == APPLICATION_RUNNING ? "running" : "waiting");
    write_holdings(json, "held", &report->held);
    write_holdings(json, "asked", &report->asked);
    json_int(json, "pods", (int64_t)report->placed.count);
    json_int(json, "waitingPods", (int64_t)report->waiting.count);
    write_wait(json, report->waiting.count > 0 ? report->waiting.items[0] : NULL, view->now_ms);
    json_end_object(json);
}

static void write_source(struct json_writer *json, const struct queue_survey *survey)
{
    const struct object *source = survey->source;
    json_begin_object(json, "file");
    json_string(json, "configMap", source ? source->key : NULL);
    json_bool(json, "unread", survey->is_source_unread);
    json_string(json, "fault", source ? source->fault.text : NULL);
    json_begin_array(json, "remarks");
    FOR_EACH (remark, survey->books->file->remarks)
        json_string(json, NULL, *remark);
    json_end_array(json);
    json_end_object(json);
}

static void write_rejected(struct json_writer *json, const struct waiting_pod *waiting)
{
    json_begin_object(json, NULL);
    json_string(json, "namespace", waiting->pod->meta.ns->text);
    json_string(json, "name", waiting->pod->meta.name);
    json_string(json, "message", waiting->rejection);
    json_end_object(json);
}

void queues_write_json(struct json_writer *json, const struct queues_view *view)
{
    json_begin_object(json, NULL);
    write_source(json, view->survey);

    json_begin_array(json, "queues");
    FOR_EACH (report, view->survey->queues)
        if (queue_report_covers(view->top, (*report)->queue))
            write_queue(json, *report, view->now_ms);
    json_end_array(json);
    json_begin_array(json, "applications");
    FOR_EACH (report, view->applications)
        write_application(json, view, *report);
    json_end_array(json);
    json_begin_array(json, "rejectedPods");
    FOR_EACH (waiting, view->rejected)
        write_rejected(json, *waiting);
    json_end_array(json);

    json_int(json, "uncountedPods", (int64_t)view->survey->uncounted_pods);
    json_end_object(json);
}

void queues_print_json(const struct queues_view *view)
{
    SCOPED(buffer_free) struct buffer out = {0};
    queues_write_json(&(struct json_writer){.out = &out, .indented = true}, view);
    puts(buffer_text(&out));
}
