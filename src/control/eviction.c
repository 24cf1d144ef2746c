/* Carrying out a preemption. The preemptor gets a hold on the room, and waits like any blocked pod.
 * If it is woken early, its victims count as leaving, so the engine finds the same room at no cost
 * and nobody else is evicted. */
#include "control/state.h"
#include "engine/numa/numa.h"
#include "model/change.h"

enum {
    MINUTE_MS = 60 * 1000,
    /* By then the watches show the victim terminating, and its budget charged. */
    ORDER_SHOWN_MS = 15 * 1000,
    /* A victim may be stuck, or its order lost. */
    NOMINATION_REVIEW_MS = 30 * 1000,
    NOMINATION_MOVES_EVERY_MS = 1000,
};

void eviction_forget_order(struct control *control, const struct pod *victim)
{
    if (map_get(&control->ordered, victim->meta.key) == victim)
        map_remove(&control->ordered, victim->meta.key);
}

/* As it may be after a refusal. */
static bool is_repeated(const struct control *control, const struct eviction *eviction)
{
    const struct eviction *end = control->evictions.items + control->evictions.count;
    for (const struct eviction *later = eviction + 1; later < end; later++)
        if (later->victim == eviction->victim)
            return true;
    return false;
}

struct preemption_terms eviction_terms(struct control *control)
{
    size_t kept = 0;
    FOR_EACH (eviction, control->evictions) {
        int64_t age_ms = control->now_ms - eviction->ordered_ms;
        if (age_ms >= ORDER_SHOWN_MS && map_get(&control->ordered, eviction->victim->meta.key) &&
            !is_repeated(control, eviction))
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

static bool involves_gang(const struct party *party, const struct preemption *preemption)
{
    FOR_EACH (victim, preemption->victims)
        if (victim->pod->membership->gang)
            return true;
    return party->is_gang;
}

/* All or nothing: some of the evictions would not make the job fit. A gang may need more than the
 * limit would ever allow, and gets them in a minute that has had no others. */
static enum restraint find_restraint(const struct control *control, const struct party *party,
                                     const struct preemption *preemption)
{
    size_t limit = control->settings.max_evictions_per_minute;
    if (control->settings.preemption == PREEMPT_REPORT)
        return RESTRAINT_REPORT_ONLY;
    if (limit == 0 || preemption->evictions == 0 ||
        control->evictions.count + preemption->evictions <= limit)
        return RESTRAINT_NONE;
    return control->evictions.count == 0 && involves_gang(party, preemption) ? RESTRAINT_NONE
                                                                             : RESTRAINT_RATE_LIMIT;
}

void eviction_order(struct control *control, const struct pod *victim, const struct hold *hold)
{
    VEC_PUSH(control->evictions, (struct eviction){victim, control->now_ms});
    map_put(&control->ordered, victim->meta.key, (void *)object_retain(&victim->meta));
    VEC_PUSH(control->actions,
             (struct action){ACTION_EVICT, hold ? hold->pod : victim, hold, .victim = victim});
}

/* An unchanged nomination is left alone: replacing it would wake others for nothing. */
static const struct hold *nominate_member(struct control *control, const struct hold *found)
{
    const struct hold *hold = cluster_get(control->cluster, KIND_HOLD, found->meta.key);
    if (hold && hold->purpose == HOLD_NOMINATED && hold->node_name == found->node_name &&
        SPAN_EQUAL(hold->allocation, found->allocation))
        return hold;

    struct ticket *ticket = map_get(&control->backlog.tickets, found->meta.key);
    if (ticket && hold && hold->purpose == HOLD_NOMINATED)
        ticket->may_move_ms = control->now_ms + NOMINATION_MOVES_EVERY_MS;
    return control_hold(control, HOLD_NOMINATED, found);
}

static void nominate(struct control *control, const struct party *party,
                     const struct decision *decision)
{
    FOR_EACH (ticket, party->tickets)
        (*ticket)->zones_deadline_ms = 0;
    reservation_end_for(control, party);
    party_release(control, party, HOLD_NOMINATED, decision->holds);
    if (decision->stand_in)
        control_change(control, KIND_HOLD, decision->stand_in->meta.key, NULL);

    const struct hold *named = NULL; /* to the victims; a real pod's, as a party has one at least */
    FOR_EACH (found, decision->holds) {
        const struct hold *hold = nominate_member(control, *found);
        named = !named || named->pod->declarer ? hold : named;
    }
    FOR_EACH (victim, decision->preemption.victims)
        if (!victim->leaving)
            eviction_order(control, victim->pod, named);
}

/* Sends back to the queue the victims that are not bound yet. False if there are none. */
static bool displace(struct control *control, const struct preemption *preemption)
{
    bool any = false;
    FOR_EACH (victim, preemption->victims) {
        if (victim->hold) {
            control_start_over(control, map_get(&control->backlog.tickets, victim->pod->meta.key));
            any = true;
        }
    }
    return any;
}

/* An order counts against a budget until it is forgotten, even if the budget shows it by then. */
static void await_orders(const struct control *control, int64_t *due_ms)
{
    FOR_EACH (eviction, control->evictions)
        if (control->now_ms < eviction->ordered_ms + ORDER_SHOWN_MS)
            due_by(due_ms, eviction->ordered_ms + ORDER_SHOWN_MS);
}

static bool is_backing_off(const struct party *party)
{
    FOR_EACH (ticket, party->tickets)
        if ((*ticket)->stage == STAGE_BACKING_OFF)
            return true;
    return false;
}

/* Victims leave a node's NUMA topology later than they leave the cluster. Until then the room that
 * they made looks taken, and more pods would be evicted for nothing. */
static bool awaits_zones(struct control *control, const struct party *party, int64_t *due_ms)
{
    FOR_EACH (each, party->tickets) {
        struct ticket *ticket = *each;
        const struct hold *hold = control_hold_of(control, ticket);
        if (!hold || hold->purpose != HOLD_NOMINATED || ticket->pod->shape->pins.count == 0 ||
            !numa_counts_departed(control->cluster, symbol_text(hold->node_name)))
            continue;
        if (!ticket->zones_deadline_ms)
            ticket->zones_deadline_ms = control->now_ms + TOPOLOGY_LAG_MS;
        if (control->now_ms < ticket->zones_deadline_ms) {
            due_by(due_ms, ticket->zones_deadline_ms);
            return true;
        }
    }
    return false;
}

/* Each move wakes the other nominees. One that seeks company and one that shuns it would chase each
 * other from card to card. */
static bool has_just_moved(const struct control *control, const struct party *party,
                           int64_t *due_ms)
{
    FOR_EACH (ticket, party->tickets) {
        if (control->now_ms < (*ticket)->may_move_ms && control_hold_of(control, *ticket)) {
            due_by(due_ms, (*ticket)->may_move_ms);
            return true;
        }
    }
    return false;
}

enum eviction_result eviction_consider(struct control *control, const struct party *party,
                                       const struct decision *decision, enum restraint *restraint,
                                       int64_t *due_ms)
{
    const struct preemption *preemption = &decision->preemption;
    if (awaits_zones(control, party, due_ms))
        return EVICTION_NOMINATED;
    if (preemption->outcome != PREEMPTION_FOUND) {
        if (decision->diagnosis.cures & CHANGE_BUDGET &&
            control->cluster->objects[KIND_BUDGET].count > 0)
            await_orders(control, due_ms);
        return EVICTION_NONE;
    }

    if (is_backing_off(party))
        return EVICTION_NOMINATED; /* as far as it is; that member's turn takes it up again */

    *restraint = find_restraint(control, party, preemption);
    if (*restraint == RESTRAINT_RATE_LIMIT && control->evictions.count > 0)
        due_by(due_ms, control->evictions.items[0].ordered_ms + MINUTE_MS);
    if (*restraint)
        return EVICTION_NONE;
    if (displace(control, preemption))
        return EVICTION_DISPLACED;

    if (preemption->evictions > 0 || !has_just_moved(control, party, due_ms))
        nominate(control, party, decision);
    due_by(due_ms, control->now_ms + NOMINATION_REVIEW_MS);
    return EVICTION_NOMINATED;
}
