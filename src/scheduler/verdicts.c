#include "scheduler/verdicts.h"

#include "base/log.h"
#include "explain/message.h"
#include "scheduler/reporter.h"

static const struct event_class SCHEDULED = {"Normal", "Scheduled", "Binding"};

void verdicts_report_binding(struct term *term, const struct action *action)
{
    const struct pod *pod = action->pod;
    log_info("bound", "pod", pod->meta.key, "node", action->node_name->text);
    AUTO_FREE char *note =
        xasprintf("Successfully assigned %s to %s", pod->meta.key, action->node_name->text);
    reporter_add_event(term->reporter, pod, pod->scheduler_name, &SCHEDULED, note);
}

static const char *reason_of(const struct diagnosis *diagnosis)
{
    enum reason objection = diagnosis->objection.reason;
    if (diagnosis_is_unsure(diagnosis))
        return REFUSAL_ERROR;
    if (objection == REASON_QUEUE_REJECTED)
        return REFUSAL_NO_QUEUE;
    if (objection == REASON_GROUP_MISSING || objection == REASON_GANG_INCOMPLETE)
        return REFUSAL_GANG;
    return diagnosis->quota.reason || diagnosis->queue.path ? REFUSAL_QUOTA : REFUSAL_UNSCHEDULABLE;
}

void verdicts_report_refusal(struct term *term, const struct action *action)
{
    /* The API server gives a gated pod its own condition, and whoever set the gate owns the pod. */
    enum reason objection = action->decision->diagnosis.objection.reason;
    if (objection == REASON_GATED)
        return;

    SCOPED(buffer_free) struct buffer message = {0};
    message_put_decision(&message, term->cluster, action->pod, action->decision);
    if (action->restraint == RESTRAINT_REPORT_ONLY)
        buffer_puts(&message, " Nothing is evicted under --preemption=report.");
    if (action->restraint == RESTRAINT_RATE_LIMIT)
        buffer_puts(&message, " That would pass --max-evictions-per-minute.");

    term->daemon->statistics.refusals++;
    log_debug("refused", "pod", action->pod->meta.key, "why", message.bytes);
    reporter_refuse(term->reporter, action->pod, reason_of(&action->decision->diagnosis),
                    message.bytes, action->hold ? action->hold->node_name->text : NULL);
}

void verdicts_report_comparison(struct term *term, const struct action *action)
{
    const struct pod *pod = action->pod;
    term->daemon->statistics.comparisons[action->comparison]++;

    if (action->comparison == ONLY_BERTH_PLACES) {
        log_warn("would have placed", "pod", pod->meta.key, "node",
                 action->decision->placement.host->name->text, "their_message",
                 pod->waiting->message);
    } else if (action->comparison == ONLY_BERTH_REFUSES) {
        SCOPED(buffer_free) struct buffer why = {0};
        message_put_refusals(&why, term->cluster, pod, action->refusals);
        log_warn("would have refused", "pod", pod->meta.key, "node", pod->node_name->text, "why",
                 why.bytes);
    } else {
        log_debug("agreed", "pod", pod->meta.key, "node",
                  pod->node_name ? pod->node_name->text : NULL);
    }
}
