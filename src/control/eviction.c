/* Carrying out a preemption. The preemptor gets a hold on the room, and waits like any blocked pod.
 * If it is woken early, its victims count as leaving, so the engine finds the same room at no cost
 * and nobody else is evicted. */
#include "control/state.h"
#include "model/change.h"

enum {
    MINUTE_MS = 60 * 1000,
    /* By then the watches show the victim terminating, and its budget charged. */
    ORDER_SHOWN_MS = 15 * 1000,
    /* A victim may be stuck, or its order lost. */
    NOMINATION_REVIEW_MS = 30 * 1000,
};

void eviction_forget_order(struct control *control, const struct pod *victim)
{
    if (map_get(&control->ordered, victim->meta.key) == victim)
        map_remove(&control->ordered, victim->meta.key);
}

struct preemption_terms eviction_terms(struct control *control)
{
    size_t kept = 0;
    FOR_EACH (eviction, control->evictions) {
        int64_t age_ms = control->now_ms - eviction->ordered_ms;
        if (age_ms >= ORDER_SHOWN_MS)
            eviction_forget_order(control, eviction->victim);
        if (age_ms >= MINUTE_MS)
            object_release(&eviction->victim->meta);
        else
            control->evictions.items[kept++] = *eviction;
    }
    control->evictions.count = kept;
    return (struct preemption_terms){control->now_ms, &control->ordered};
}

void eviction_free(struct control *control)
{
    FOR_EACH (eviction, control->evictions)
        object_release(&eviction->victim->meta);
    VEC_FREE(control->evictions);
    map_free(&control->ordered);
}

/* All or nothing: some of the evictions would not make the pod fit. */
static enum restraint find_restraint(const struct control *control,
                                     const struct preemption *preemption)
{
    size_t limit = control->settings.max_evictions_per_minute;
    if (control->settings.preemption == PREEMPT_REPORT)
        return RESTRAINT_REPORT_ONLY;
    if (limit > 0 && control->evictions.count + preemption->evictions > limit)
        return RESTRAINT_RATE_LIMIT;
    return RESTRAINT_NONE;
}

static const struct hold *nominate(struct control *control, struct ticket *ticket,
                                   const struct preemption *preemption)
{
    /* An unchanged nomination is left alone: replacing it would wake others for nothing. */
    const struct placement *placement = &preemption->placement;
    const struct hold *hold = control_hold_of(control, ticket);
    if (!hold || hold->purpose != HOLD_NOMINATED || hold->node_name != placement->host->name ||
        !SPAN_EQUAL(hold->allocation, placement->allocation))
        hold = control_hold(control, ticket, HOLD_NOMINATED, placement);

    FOR_EACH (victim, preemption->victims) {
        const struct pod *pod = victim->pod;
        if (victim->leaving)
            continue;
        VEC_PUSH(control->evictions, (struct eviction){pod, control->now_ms});
        map_put(&control->ordered, pod->meta.key, (void *)object_retain(&pod->meta));
        VEC_PUSH(control->actions, (struct action){ACTION_EVICT, ticket->pod, hold, .victim = pod});
    }
    return hold;
}

/* Sends back to the queue the victims that are not bound yet. False if there are none. */
static bool displace(struct control *control, const struct preemption *preemption)
{
    bool any = false;
    FOR_EACH (victim, preemption->victims) {
        if (victim->hold) {
            control_start_over(control, map_get(&control->queue.tickets, victim->pod->meta.key));
            any = true;
        }
    }
    return any;
}

void eviction_consider(struct control *control, struct ticket *ticket,
                       const struct decision *decision)
{
    const struct preemption *preemption = &decision->preemption;
    bool found = preemption->outcome == PREEMPTION_FOUND;
    struct action refusal = {ACTION_REFUSE, ticket->pod, .decision = decision};
    refusal.restraint = found ? find_restraint(control, preemption) : RESTRAINT_NONE;

    if (found && !refusal.restraint && displace(control, preemption))
        return; /* still ready, and so decided afresh */

    int64_t due_ms = 0;
    if (found && !refusal.restraint) {
        refusal.hold = nominate(control, ticket, preemption);
        due_ms = control->now_ms + NOMINATION_REVIEW_MS;
    } else {
        control_release(control, ticket);
    }
    if (refusal.restraint == RESTRAINT_RATE_LIMIT && control->evictions.count > 0)
        due_ms = control->evictions.items[0].ordered_ms + MINUTE_MS;

    queue_block(&control->queue, ticket, decision->diagnosis.cures, due_ms);
    VEC_PUSH(control->actions, refusal);
}
