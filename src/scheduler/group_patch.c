#include "scheduler/group_patch.h"

#include "base/timestamp.h"
#include "explain/waiting.h"
#include "format/json_writer.h"

#include <inttypes.h>

static void put_held(struct buffer *out, const struct queue_refusal *refusal)
{
    if (refusal->rejection) {
        waiting_put_queue(out, refusal);
        return;
    }
    buffer_printf(out, "queue %s can never have that much %s (minResources ", refusal->path,
                  refusal->resource);
    waiting_put_milli(out, refusal->resource, refusal->asked);
    buffer_puts(out, ", max ");
    waiting_put_milli(out, refusal->resource, refusal->max);
    buffer_putc(out, ')');
}

/* Its type is NULL if there is to be none. Its message is in `message`. */
static struct group_condition condition_of(const struct pod_group *group,
                                           const struct group_status *status,
                                           struct buffer *message)
{
    const char *reason = "NotEnoughResources";
    switch (status->verdict) {
    case GROUP_UNJUDGED:
    case GROUP_UNCHANGED:
        return (struct group_condition){0};
    case GROUP_SCHEDULED:
        return (struct group_condition){"Scheduled",
                                        .reason = "tasks in gang are ready to be scheduled"};
    case GROUP_HELD:
        reason = status->refusal.rejection ? "QueueRejected" : reason;
        put_held(message, &status->refusal);
        break;
    case GROUP_LACKS_PODS:
        reason = "NotEnoughTasks";
        buffer_printf(message,
                      "only %" PRId64 " of the %" PRId32 " tasks that the gang needs exist",
                      status->members, group->minimum);
        break;
    case GROUP_LACKS_ROOM:
        buffer_printf(message, "%" PRId64 "/%" PRId64 " tasks in gang unschedulable%s%s",
                      status->lack, status->members, status->obstacle ? ": " : "",
                      text_or(status->obstacle, ""));
        break;
    }
    return (struct group_condition){"Unschedulable", reason, .message = message->bytes};
}

/* Volcano's scheduler leaves a condition of the other type in place, so that is no difference. */
static const struct group_condition *newest_condition(const struct pod_group *group)
{
    const struct group_condition *newest = NULL;
    FOR_EACH (condition, group->conditions)
        if (!newest || condition->since_ms >= newest->since_ms)
            newest = condition;
    return newest;
}

static bool says_the_same(const struct group_condition *old, const struct group_condition *new)
{
    if (!old)
        return !new->type;
    return text_equal(old->type, new->type) && text_equal(old->reason, new->reason) &&
           text_equal(text_or(old->message, NULL), new->message);
}

static void write_conditions(struct json_writer *json, const struct group_condition *condition)
{
    json_begin_array(json, "conditions");
    if (condition->type) {
        json_begin_object(json, NULL);
        json_string(json, "type", condition->type);
        json_string(json, "status", "True");
        json_string(json, "reason", condition->reason);
        if (condition->message)
            json_string(json, "message", condition->message);
        json_string(json, "lastTransitionTime", timestamp_seconds(condition->since_ms).text);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Leaves "status" open. */
static void begin_patch(struct json_writer *json, const struct pod_group *group,
                        const struct group_status *status)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_string(json, "resourceVersion", group->meta.version);
    json_end_object(json);

    json_begin_object(json, "status");
    json_string(json, "phase", status->phase);
    json_int(json, "running", status->running);
    json_int(json, "succeeded", status->succeeded);
    if (group->meta.kind == KIND_PLUGINS_GROUP && status->oldest && status->oldest->owner_name) {
        AUTO_FREE char *owner =
            xasprintf("%s/%s", group->meta.ns->text, status->oldest->owner_name->text);
        json_string(json, "occupiedBy", owner);
    }
}

bool group_patch_write(struct buffer *out, const struct pod_group *group,
                       const struct group_status *status, int64_t now_ms)
{
    SCOPED(buffer_free) struct buffer message = {0};
    struct group_condition condition = condition_of(group, status, &message);
    const struct group_condition *old = newest_condition(group);
    bool keeps_conditions = status->verdict == GROUP_UNCHANGED || says_the_same(old, &condition);
    if (keeps_conditions && symbol_is(group->phase, status->phase) &&
        group->running == status->running && group->succeeded == status->succeeded)
        return false;

    bool lasts = old && old->since_ms && text_equal(old->type, condition.type);
    condition.since_ms = lasts ? old->since_ms : now_ms;
    struct json_writer json = {.out = out};
    begin_patch(&json, group, status);
    if (!keeps_conditions)
        write_conditions(&json, &condition);
    json_end_object(&json);
    json_end_object(&json);
    return true;
}
