#include "explain/waiting.h"

#include "base/timestamp.h"
#include "explain/message.h"

#include <inttypes.h>

void waiting_put_milli(struct buffer *out, const char *resource, wide milli)
{
    if (text_equal(resource, "cpu"))
        message_put_amount(out, resource, wide_clamp(milli));
    else if (milli % 1000 == 0 || milli > 1000000000)
        message_put_amount(out, resource, wide_clamp(milli / 1000));
    else
        buffer_printf(out, "%.10g", (double)milli / 1000);
}

static void put_rejection(struct buffer *out, const struct queue_refusal *refusal)
{
    const char *path = text_or(refusal->path, "that it names");
    buffer_puts(out, "no queue takes the pod: ");
    if (refusal->rejection == REJECTION_BAD_NAME)
        buffer_printf(out, "no queue can be called %.200s", path);
    else if (refusal->rejection == REJECTION_MISSING)
        buffer_printf(out, "there is no queue %s, and no rule creates it", path);
    else if (refusal->rejection == REJECTION_NOT_LEAF)
        buffer_printf(out, "%s is not a leaf queue", path);
    else if (refusal->rejection == REJECTION_ACL)
        buffer_printf(out, "the user %.200s may not submit to %s", refusal->user, path);
    else
        buffer_puts(out, "no placement rule matched");
}

static void put_figure(struct buffer *out, const char *before, const char *resource, wide milli)
{
    buffer_puts(out, before);
    waiting_put_milli(out, resource, milli);
}

void waiting_put_queue(struct buffer *out, const struct queue_refusal *refusal)
{
    if (refusal->rejection) {
        put_rejection(out, refusal);
        return;
    }

    if (refusal->user || refusal->group)
        buffer_printf(out, "the limit of the %s %.200s in ", refusal->user ? "user" : "group",
                      refusal->user ? refusal->user : refusal->group);
    buffer_printf(out, "queue %s ", refusal->path);
    if (!refusal->resource) {
        buffer_printf(out, "allows no more applications (running %" PRId64 ", max %" PRId64 ")",
                      (int64_t)(refusal->used / 1000), (int64_t)(refusal->max / 1000));
        return;
    }

    buffer_printf(out, "%s %s",
                  refusal->asked > refusal->max ? "can never have that much" : "has too little",
                  refusal->resource);
    put_figure(out, " (asked ", refusal->resource, refusal->asked);
    put_figure(out, ", used ", refusal->resource, refusal->used - refusal->promised);
    if (refusal->promised > 0)
        put_figure(out, ", kept for waiting jobs ", refusal->resource, refusal->promised);
    put_figure(out, ", max ", refusal->resource, refusal->max);
    buffer_putc(out, ')');
}

void waiting_put_gang(struct buffer *out, const struct diagnosis *diagnosis)
{
    const struct gang_shortfall *gang = &diagnosis->gang;
    buffer_printf(out, "%s %s needs %" PRId64 " pod%s at once",
                  gang->has_group ? "PodGroup" : "The gang", gang->name, gang->minimum,
                  plural(gang->minimum));

    int64_t existing = gang->present + gang->waiting, fitting = gang->present + gang->fitting;
    if (diagnosis->objection.reason == REASON_GANG_INCOMPLETE && existing < gang->minimum)
        buffer_printf(out, ", and only %" PRId64 " exist%s", existing, existing == 1 ? "s" : "");
    else if (diagnosis->objection.reason == REASON_GANG_INCOMPLETE)
        buffer_printf(out, ", and lacks %" PRId64 " in the roles that it names",
                      diagnosis->objection.asked);
    else if (!diagnosis->objection.reason)
        buffer_printf(out, ", and only %" PRId64 " fit%s together%s%s", fitting,
                      fitting == 1 ? "s" : "", gang->topology_key ? " in one " : "",
                      text_or(gang->topology_key, ""));
}

void waiting_put_place(struct buffer *out, const struct diagnosis *diagnosis)
{
    size_t place = diagnosis->place, step = 1;
    while (place >= step * 20)
        step *= 10;
    buffer_printf(out, "It is %snumber %zu in line in %s", step > 1 ? "about " : "",
                  (place + step / 2) / step * step, diagnosis->queue_path);
}

void waiting_put_reservation(struct buffer *out, const struct hold *hold)
{
    const struct membership *membership = hold->pod->membership;
    buffer_printf(out, "room on %s is being gathered for %s", hold->node_name->text,
                  membership->gang ? membership->gang->text : hold->meta.key);
    if (hold->needed_ms)
        buffer_printf(out, "; a pod whose activeDeadlineSeconds ends it by %s may use it",
                      timestamp_seconds(hold->needed_ms).text);
}
