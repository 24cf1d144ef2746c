/* Following another scheduler: each of its verdicts is judged again, at the moment that it is seen
 * and against the cluster as it then stands. Nothing is held and nothing is retried. */
#include "control/state.h"

bool shadow_follows(const struct pod *pod)
{
    return text_equal(pod->waiting->reason, "Unschedulable");
}

void shadow_judge_refusal(struct control *control, struct ticket *ticket)
{
    const struct decision *decision = engine_decide(control->engine, ticket->pod, NULL);
    backlog_block(&control->backlog, ticket, 0, 0);
    VEC_PUSH(
        control->actions,
        (struct action){ACTION_COMPARE, ticket->pod, .decision = decision,
                        .comparison = decision->placement.host ? ONLY_BERTH_PLACES : BOTH_REFUSE});
}

void shadow_judge_binding(struct control *control, const struct pod *unbound,
                          const struct pod *bound)
{
    const struct host *host = cluster_node(control->cluster, symbol_text(bound->node_name));
    if (!host || !pod_is_pending(unbound) || !text_equal(unbound->meta.uid, bound->meta.uid))
        return;

    /* The bound version is judged: unlike the other, it outlives this step, as refusals must. */
    control->refusals.count = 0;
    struct refusal objection = engine_inspect(control->engine, bound, &host, 1, &control->refusals);
    if (objection.reason)
        VEC_PUSH(control->refusals, objection);
    if (unbound->waiting->unsupported.gap)
        VEC_PUSH(control->refusals,
                 (struct refusal){REASON_UNSUPPORTED, .subject = "a constraint"});
    VEC_PUSH(
        control->actions,
        (struct action){ACTION_COMPARE, bound, .refusals = &control->refusals,
                        .comparison = control->refusals.count ? ONLY_BERTH_REFUSES : BOTH_PLACE});
}
