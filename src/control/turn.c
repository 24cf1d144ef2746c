/* One job's turn: it starts, or it is told why not and gets whatever help there is. */
#include "control/state.h"

#include "model/change.h"

struct party party_of(struct control *control, struct ticket *ticket,
                      const struct decision *decision)
{
    struct party party = {.lead = ticket, .is_gang = decision->diagnosis.gang.name};
    struct pods members = {&ticket->pod, 1};
    if (party.is_gang) {
        struct roster roster = roster_of(&control->arena, control->cluster, ticket->pod);
        members = roster.waiting;
        party.stand_ins = roster.stand_ins;
        FOR_EACH (stand_in, party.stand_ins)
            control_keep(control, &(*stand_in)->meta);
    }

    party.tickets.items = arena_alloc(&control->arena, members.count, sizeof(struct ticket *));
    FOR_EACH (member, members) {
        struct ticket *each = map_get(&control->backlog.tickets, (*member)->meta.key);
        if (each)
            party.tickets.items[party.tickets.count++] = each;
    }
    return party;
}

static void release_unless_wanted(struct control *control, const struct pod *pod,
                                  enum hold_purpose purpose, const struct map *wanted)
{
    const struct hold *hold = cluster_get(control->cluster, KIND_HOLD, pod->meta.key);
    if (hold && hold->purpose == purpose && !map_get(wanted, pod->meta.key))
        control_change(control, KIND_HOLD, pod->meta.key, NULL);
}

void party_release(struct control *control, const struct party *party, enum hold_purpose purpose,
                   struct holds but)
{
    SCOPED(map_free) struct map wanted = {0};
    FOR_EACH (hold, but)
        map_put(&wanted, (*hold)->meta.key, (void *)*hold);
    FOR_EACH (ticket, party->tickets)
        release_unless_wanted(control, (*ticket)->pod, purpose, &wanted);
    FOR_EACH (stand_in, party->stand_ins)
        release_unless_wanted(control, *stand_in, purpose, &wanted);
}

static void start(struct control *control, const struct party *party,
                  const struct decision *decision)
{
    reservation_end_for(control, party);
    party_release(control, party, HOLD_NOMINATED, decision->holds);
    party_release(control, party, HOLD_GANG, decision->holds);
    if (decision->stand_in)
        control_change(control, KIND_HOLD, decision->stand_in->meta.key, NULL);

    /* Members beyond the gang's minimum now go one by one. */
    FOR_EACH (ticket, party->tickets) {
        (*ticket)->precedence = PRECEDENCE_NONE;
        backlog_wake(&control->backlog, *ticket);
    }
    FOR_EACH (hold, decision->holds) {
        struct ticket *ticket = map_get(&control->backlog.tickets, (*hold)->meta.key);
        if (ticket)
            binding_start(control, ticket, *hold, !party->is_gang);
        else
            control_hold(control, HOLD_GANG, *hold);
    }
    if (party->is_gang)
        gangs_note_start(control, party->lead->pod);
}

/* The engine's own is gone with its next call. */
static struct decision *keep_refusal(struct control *control, const struct decision *decision)
{
    struct decision *kept = ARENA_NEW(&control->arena, struct decision);
    *kept = decision_copy(&control->arena, decision);
    if (kept->diagnosis.pod)
        control_keep(control, &kept->diagnosis.pod->meta);
    if (kept->diagnosis.reservation)
        control_keep(control, &kept->diagnosis.reservation->meta);
    return kept;
}

static unsigned cures_of(const struct control *control, const struct ticket *ticket,
                         const struct action *refusal)
{
    unsigned cures = refusal->decision->diagnosis.cures | CHANGE_QUEUES;
    if (!pod_minds_others(ticket->pod))
        cures &= ~(unsigned)CHANGE_ARRIVAL;
    if (refusal->restraint == RESTRAINT_RATE_LIMIT)
        cures |= CURE_ALLOWANCE;
    if (ticket->failures > 0 && ticket->pod->claims.count > 0)
        cures |= CHANGE_DEVICE_CLAIM; /* a write that seemed lost may yet land */
    return control_has_long_line(control) && !ticket->precedence
               ? openings_narrow(control->cluster, ticket->pod, refusal->decision, cures)
               : cures;
}

static void block(struct control *control, const struct party *party, struct action refusal,
                  int64_t due_ms)
{
    struct lack lack = triage_lack_of(control, party, &refusal.decision->diagnosis);
    FOR_EACH (each, party->tickets) {
        struct ticket *ticket = *each;
        ticket->lack = lack;
        const struct hold *hold = control_hold_of(control, ticket);
        refusal.pod = ticket->pod;
        refusal.hold = hold && hold->purpose == HOLD_NOMINATED ? hold : NULL;
        if (ticket->precedence != PRECEDENCE_OWED)
            ticket->precedence =
                refusal.hold || ticket->booking ? PRECEDENCE_PROMISED : PRECEDENCE_NONE;
        unsigned cures = cures_of(control, ticket, &refusal);
        if (devices_withdraw(control, ticket->pod, &refusal.decision->diagnosis)) {
            cures |= CHANGE_DEVICE_CLAIM;
            due_by(&due_ms, control->now_ms + RETRY_WRITE_MS);
        }
        if (triage_speaks_for_peers(control, ticket, &refusal))
            backlog_block_with_peers(&control->backlog, ticket, cures, due_ms, control->now_ms);
        else if (ticket->stage != STAGE_BACKING_OFF)
            backlog_block(&control->backlog, ticket, cures, due_ms);
        if (!control->settings.engine.is_terse)
            backlog_keep_informed(&control->backlog, ticket);
        VEC_PUSH(control->actions, refusal);
    }
}

static void turn_away(struct control *control, const struct party *party,
                      const struct decision *decision, bool alone)
{
    struct decision *kept = keep_refusal(control, decision);
    struct diagnosis *diagnosis = &kept->diagnosis;
    struct action refusal = {ACTION_REFUSE, .decision = kept};
    int64_t due_ms = diagnosis->due_ms;

    enum eviction_result result =
        eviction_consider(control, party, decision, &refusal.restraint, &due_ms);
    if (result == EVICTION_DISPLACED)
        return; /* still ready, and so decided afresh */
    if (result == EVICTION_NONE) {
        if (gangs_time_out(control, party, diagnosis, &due_ms))
            return; /* likewise */
        party_release(control, party, HOLD_NOMINATED, (struct holds){0});
        if (!party->is_gang && !party->lead->booking)
            control_release(control, party->lead);
        reservation_consider(control, party, diagnosis, alone, &due_ms);
    }

    if ((diagnosis->queue.path || party->is_gang) && !control->settings.engine.is_terse)
        diagnosis->place = line_place(&control->backlog.line, party->tickets.items[0]);
    block(control, party, refusal, due_ms);
}

void turn_take(struct control *control, struct ticket *ticket)
{
    if (ticket->is_doomed) {
        gangs_fail(control, ticket);
        backlog_block(&control->backlog, ticket, 0, control->now_ms + RETRY_WRITE_MS);
        return;
    }

    struct preemption_terms terms = eviction_terms(control);
    if (gangs_is_being_evicted(control, ticket->pod, &terms)) { /* it would be left on its own */
        backlog_block(&control->backlog, ticket, 0, control->now_ms + RETRY_WRITE_MS);
        return;
    }

    bool alone = gangs_has_lapsed(control, ticket->pod);
    const struct decision *decision =
        engine_decide_job(control->engine, ticket->pod,
                          control->settings.preemption == PREEMPT_OFF ? NULL : &terms, alone);

    struct party party = party_of(control, ticket, decision);
    if (decision->placement.host) {
        start(control, &party, decision);
        return;
    }

    /* Without its hold it is judged beside other promises, and may fit again, and so on. */
    const struct hold *hold = control_hold_of(control, ticket);
    bool has_written = hold && hold->purpose == HOLD_PREPARING && hold->devices.count > 0;
    turn_away(control, &party, decision, alone);
    if (has_written && !control_hold_of(control, ticket))
        backlog_back_off(&control->backlog, ticket, control->now_ms);
}
