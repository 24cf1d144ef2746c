#include "engine/queue/fairness.h"
#include "scheduler/rest/exchange.h"
#include "scheduler/rest/fields.h"

#include <inttypes.h>

/* Of each resource that it or a queue above it limits, the least that any of them has left. */
static void list_headroom(const struct queue_report *report, struct tally *headroom)
{
    for (; report; report = report->parent) {
        FOR_EACH (figures, report->resources) {
            const wide *milli = figures->milli;
            wide left = milli[FIGURE_MAX] - milli[FIGURE_HELD] - milli[FIGURE_TERMINATING] -
                        milli[FIGURE_PROMISED];
            const wide *known = tally_find(headroom, figures->name);
            if (milli[FIGURE_MAX] != FIGURE_UNSET && (!known || left < *known))
                *tally_entry(headroom, figures->name) = GREATER(left, 0);
        }
    }
}

static void write_figure(struct json_writer *json, const char *key,
                         const struct queue_report *report, enum figure figure)
{
    SCOPED(tally_free) struct tally tally = {0};
    figure_list(report, figure, &tally);
    field_amounts(json, key, &tally, ROUND_UP);
}

static void write_resources(struct json_writer *json, const struct queue_report *report)
{
    SCOPED(tally_free) struct tally allocated = {0};
    SCOPED(tally_free) struct tally max = {0};
    SCOPED(tally_free) struct tally headroom = {0};
    figure_list(report, FIGURE_HELD, &allocated);
    figure_list(report, FIGURE_TERMINATING, &allocated);
    figure_list(report, FIGURE_MAX, &max);
    list_headroom(report, &headroom);

    write_figure(json, "pendingResource", report, FIGURE_ASKED);
    field_amounts(json, "maxResource", &max, ROUND_UP);
    write_figure(json, "guaranteedResource", report, FIGURE_GUARANTEED);
    field_amounts(json, "allocatedResource", &allocated, ROUND_UP);
    write_figure(json, "preemptingResource", report, FIGURE_TERMINATING);
    field_amounts(json, "headroom", &headroom, ROUND_DOWN);
    field_percentages(json, "absUsedCapacity", &allocated, &max);
}

/* As Go writes one: 1m30s. */
static const char *spell_duration(struct arena *arena, int64_t duration_ms)
{
    int64_t minutes = duration_ms / 60000;
    const char *seconds = arena_printf(arena, "%gs", (double)(duration_ms % 60000) / 1000);
    if (minutes >= 60)
        return arena_printf(arena, "%" PRId64 "h%" PRId64 "m%s", minutes / 60, minutes % 60,
                            seconds);
    return minutes ? arena_printf(arena, "%" PRId64 "m%s", minutes, seconds) : seconds;
}

static void write_terms(struct exchange *exchange, const struct queue_terms *terms)
{
    struct json_writer *json = &exchange->json;
    field_strings(json, "properties", terms->properties);
    field_count(json, "maxRunningApps", terms->max_applications);
    json_string(json, "sortingPolicy", terms->sorts_fairly ? "fair" : "fifo");
    json_bool(json, "prioritySorting", !terms->ignores_priority);
    json_bool(json, "preemptionEnabled", terms->preemption != PREEMPTION_POLICY_DISABLED);
    json_bool(json, "isPreemptionFence", terms->preemption == PREEMPTION_POLICY_FENCE);
    json_string(json, "preemptionDelay",
                spell_duration(&exchange->arena, terms->preemption_delay_ms));
    json_bool(json, "isPriorityFence", terms->fences_priority);
    field_count(json, "priorityOffset", terms->priority_offset);
}

static void write_template(struct json_writer *json, const struct queue_terms *terms)
{
    if (!terms->max_applications && terms->max.count + terms->guaranteed.count == 0 &&
        !terms->properties)
        return;
    json_begin_object(json, "template");
    field_count(json, "maxApplications", terms->max_applications);
    field_caps(json, "maxResource", terms->max);
    field_caps(json, "guaranteedResource", terms->guaranteed);
    field_strings(json, "properties", terms->properties);
    json_end_object(json);
}

/* The highest of what waits in it, after offsets and fences; YuniKorn's lowest with none. */
static int64_t current_priority(const struct queue_report *report)
{
    if (report->waiting_pods == 0)
        return INT32_MIN;
    int64_t top = report->is_leaf ? report->top_priority : INT32_MIN;
    FOR_EACH (child, report->children) {
        int64_t priority = current_priority(*child);
        top = GREATER(top, priority);
    }
    top = queue_priority(report->queue, report->queue->depth, top);
    return LESSER(GREATER(top, INT32_MIN), INT32_MAX);
}

static void write_queue(struct exchange *exchange, const struct queue_report *report, bool is_deep);

static void write_children(struct exchange *exchange, const struct queue_report *report,
                           bool is_deep)
{
    struct json_writer *json = &exchange->json;
    json_begin_array(json, "childNames");
    FOR_EACH (child, report->children)
        json_string(json, NULL, (*child)->queue->path);
    json_end_array(json);
    if (!is_deep)
        return;
    json_begin_array(json, "children");
    FOR_EACH (child, report->children)
        write_queue(exchange, *child, true);
    json_end_array(json);
}

static void write_queue(struct exchange *exchange, const struct queue_report *report, bool is_deep)
{
    struct json_writer *json = &exchange->json;
    const struct queue *queue = report->queue;
    json_begin_object(json, NULL);
    json_string(json, "queuename", queue->path);
    json_string(json, "status", "Active");
    json_string(json, "partition", exchange->survey.books->file->partition);
    field_text(json, "parent", queue->parent ? queue->parent->path : NULL);
    json_bool(json, "isLeaf", report->is_leaf);
    json_bool(json, "isManaged", queue->spec);
    write_resources(json, report);
    field_count(json, "runningApps", (int64_t)report->running_applications);
    json_int(json, "currentPriority", current_priority(report));
    write_terms(exchange, &queue->terms);
    if (queue->spec && !report->is_leaf)
        write_template(json, &queue->spec->template);
    if (report->children.count > 0)
        write_children(exchange, report, is_deep);
    json_end_object(json);
}

void rest_queues(struct exchange *exchange)
{
    write_queue(exchange, exchange->survey.queues.items[0], true);
}

void rest_queue(struct exchange *exchange)
{
    write_queue(exchange, exchange->queue, exchange_parameter(exchange, "subtree"));
}
