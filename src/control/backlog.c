#include "control/backlog.h"

#include "control/peers.h"
#include "engine/neighbours.h"
#include "model/change.h"

enum {
    FIRST_BACKOFF_MS = 500,
    LONGEST_BACKOFF_MS = 10 * 1000,
    MOST_OPENINGS = 32,
    SETTLING_EVERY_MS = 1000,
    RETELLING_EVERY_MS = 100,
};

static bool is_due_sooner(const struct heap_link *a, const struct heap_link *b)
{
    return HEAP_MEMBER(a, struct ticket, timer)->due_ms <
           HEAP_MEMBER(b, struct ticket, timer)->due_ms;
}

void backlog_init(struct backlog *backlog, struct cluster *cluster)
{
    *backlog = (struct backlog){.timers.comes_before = is_due_sooner, .news = 1};
    line_init(&backlog->line, cluster);
    TAILQ_INIT(&backlog->rota);
}

static void forget_openings(struct backlog *backlog)
{
    while (backlog->openings.count > 0)
        object_release(&VEC_POP(backlog->openings).pod->meta);
}

static void ticket_free(struct backlog *backlog, struct ticket *ticket)
{
    line_set_ready(&backlog->line, ticket, false);
    line_unseat(&backlog->line, ticket);
    if (ticket->peers)
        peers_leave(&backlog->peers, ticket);
    object_release(&ticket->pod->meta);
    free(ticket);
}

void backlog_free(struct backlog *backlog)
{
    MAP_FOR_EACH (struct ticket, ticket, &backlog->tickets)
        ticket_free(backlog, ticket);
    map_free(&backlog->tickets);
    map_free(&backlog->peers);
    line_free(&backlog->line);
    VEC_FREE(backlog->timers.links);
    VEC_FREE(backlog->blocked);
    forget_openings(backlog);
    VEC_FREE(backlog->openings);
}

static void leave_stage(struct backlog *backlog, struct ticket *ticket)
{
    backlog->counts[ticket->stage]--;
    line_set_ready(&backlog->line, ticket, false);
    heap_remove(&backlog->timers, &ticket->timer);
    if (ticket->heard)
        TAILQ_REMOVE(&backlog->rota, ticket, rota);
    ticket->heard = 0;
    if (ticket->stage == STAGE_BLOCKED && !ticket->peers) {
        struct ticket *last = VEC_POP(backlog->blocked);
        backlog->blocked.items[ticket->blocked_at] = last;
        last->blocked_at = ticket->blocked_at;
    }
}

static void move(struct backlog *backlog, struct ticket *ticket, enum stage stage, int64_t due_ms)
{
    leave_stage(backlog, ticket);
    backlog->counts[stage]++;
    ticket->stage = stage;
    ticket->due_ms = due_ms;
    if (due_ms)
        heap_put(&backlog->timers, &ticket->timer);
    if (stage == STAGE_READY)
        line_set_ready(&backlog->line, ticket, true);
    if (stage == STAGE_BLOCKED && !ticket->peers) {
        ticket->blocked_at = backlog->blocked.count;
        VEC_PUSH(backlog->blocked, ticket);
    }
}

static void send_scout(struct backlog *backlog, struct ticket *scout)
{
    if (scout && scout->stage != STAGE_READY)
        backlog_make_ready(backlog, scout);
}

/* Leaves it ready, if it had any. If it takes their timer with it, another has to set one. */
static void leave_peers(struct backlog *backlog, struct ticket *ticket)
{
    if (!ticket->peers)
        return;
    if (ticket->keeps_time && ticket->round == ticket->peers->round) {
        backlog->news++;
        send_scout(backlog, peers_wake(ticket->peers));
    }
    ticket->keeps_time = false;
    send_scout(backlog, ticket);
    send_scout(backlog, peers_leave(&backlog->peers, ticket));
}

struct ticket *backlog_add(struct backlog *backlog, const struct pod *pod)
{
    struct ticket *ticket = NEW(struct ticket);
    ticket->pod = (const struct pod *)object_retain(&pod->meta);
    map_put(&backlog->tickets, pod->meta.key, ticket);
    ticket->precedence = pod->waiting->nominated_node ? PRECEDENCE_PROMISED : PRECEDENCE_NONE;
    backlog->counts[STAGE_READY]++;
    line_set_ready(&backlog->line, ticket, true);
    return ticket;
}

void backlog_update(struct backlog *backlog, struct ticket *ticket, const struct pod *pod)
{
    if (pod->waiting->nominated_node)
        leave_peers(backlog, ticket);
    AUTO(object_release) const struct object *old = &ticket->pod->meta;
    ticket->pod = (const struct pod *)object_retain(&pod->meta);
    map_put(&backlog->tickets, pod->meta.key, ticket);
    if (ticket->stage == STAGE_READY)
        line_set_ready(&backlog->line, ticket, true);
}

void backlog_drop(struct backlog *backlog, struct ticket *ticket)
{
    leave_peers(backlog, ticket);
    leave_stage(backlog, ticket);
    ticket_free(backlog, map_remove(&backlog->tickets, ticket->pod->meta.key));
}

void backlog_make_ready(struct backlog *backlog, struct ticket *ticket)
{
    move(backlog, ticket, STAGE_READY, 0);
}

void backlog_wake(struct backlog *backlog, struct ticket *ticket)
{
    if (ticket->stage != STAGE_BACKING_OFF)
        backlog_make_ready(backlog, ticket);
}

void backlog_reconsider(struct backlog *backlog, struct ticket *ticket)
{
    leave_peers(backlog, ticket);
    ticket->lack = (struct lack){0};
    line_set_ready(&backlog->line, ticket, false);
    line_unseat(&backlog->line, ticket);
    backlog_make_ready(backlog, ticket);
}

void backlog_mark_binding(struct backlog *backlog, struct ticket *ticket)
{
    leave_peers(backlog, ticket);
    move(backlog, ticket, STAGE_BINDING, 0);
    line_unseat(&backlog->line, ticket);
}

static bool has_changes(const struct backlog *backlog)
{
    return (backlog->changes | (backlog->openings.count ? CURE_OPENING : 0)) & backlog->cures;
}

static bool may_be_helped(const struct backlog *backlog, const struct ticket *ticket,
                          unsigned cures)
{
    if (cures & backlog->changes)
        return true;
    if (cures & CURE_OPENING)
        FOR_EACH (opening, backlog->openings)
            if (opening_may_help(backlog->line.cluster, opening, ticket->pod))
                return true;
    return false;
}

static void wake_helped(struct backlog *backlog)
{
    backlog->news++;
    backlog->cures = 0;
    MAP_FOR_EACH (struct peers, peers, &backlog->peers) {
        if (may_be_helped(backlog, peers_oldest(peers), peers->cures))
            send_scout(backlog, peers_wake(peers));
        backlog->cures |= peers->cures;
    }
    for (size_t i = backlog->blocked.count; i-- > 0;) {
        struct ticket *ticket = backlog->blocked.items[i];
        if (may_be_helped(backlog, ticket, ticket->cures))
            backlog_make_ready(backlog, ticket);
        else
            backlog->cures |= ticket->cures;
    }
}

static void wake_by_changes(struct backlog *backlog)
{
    if (has_changes(backlog))
        wake_helped(backlog);
    backlog->changes = 0;
    forget_openings(backlog);
}

void backlog_block(struct backlog *backlog, struct ticket *ticket, unsigned cures, int64_t due_ms)
{
    wake_by_changes(backlog); /* what has changed so far is no news to this one */
    leave_peers(backlog, ticket);
    move(backlog, ticket, STAGE_BLOCKED, due_ms);
    ticket->cures = cures;
    backlog->cures |= cures;
}

void backlog_block_with_peers(struct backlog *backlog, struct ticket *ticket, unsigned cures,
                              int64_t due_ms, int64_t now_ms)
{
    assert(ticket->stage == STAGE_READY);

    wake_by_changes(backlog);
    peers_join(&backlog->peers, ticket);
    if (!ticket->peers) {
        backlog_block(backlog, ticket, cures, due_ms);
        return;
    }
    move(backlog, ticket, STAGE_BLOCKED, due_ms);
    ticket->keeps_time = due_ms && (ticket->peers->scout == ticket ||
                                    (ticket->keeps_time && ticket->round == ticket->peers->round));
    ticket->round = ticket->peers->round;
    ticket->cures = cures;
    ticket->peers->cures |= cures;
    backlog->cures |= cures;
    send_scout(backlog, peers_note_refusal(ticket, backlog->line.cluster, now_ms));
}

void backlog_keep_informed(struct backlog *backlog, struct ticket *ticket)
{
    if (ticket->stage != STAGE_BLOCKED || !(ticket->peers || ticket->cures & CURE_OPENING))
        return;
    assert(!ticket->heard);
    ticket->heard = backlog->news;
    TAILQ_INSERT_TAIL(&backlog->rota, ticket, rota);
}

void backlog_back_off(struct backlog *backlog, struct ticket *ticket, int64_t now_ms)
{
    int64_t wait_ms = (int64_t)FIRST_BACKOFF_MS << LESSER(ticket->failures, 16);
    ticket->failures++;
    ticket->failed_to_evict = false;
    leave_peers(backlog, ticket);
    move(backlog, ticket, STAGE_BACKING_OFF, now_ms + LESSER(wait_ms, LONGEST_BACKOFF_MS));
}

void backlog_note_changes(struct backlog *backlog, unsigned changes)
{
    backlog->changes |= changes & ~(unsigned)CHANGE_ARRIVAL;
    if (changes & CHANGE_ROOM)
        backlog->changes |= CURE_OPENING;
}

void backlog_note_opening(struct backlog *backlog, struct opening opening, bool was_promise)
{
    backlog->changes |= CHANGE_ROOM | (was_promise ? CURE_PROMISE : 0) |
                        (opening.pod->membership->gang ? CURE_GANG_MATE : 0);
    if (backlog->openings.count == MOST_OPENINGS) {
        backlog->changes |= CURE_OPENING;
    } else if (opening.node_name && backlog->cures & CURE_OPENING) {
        object_retain(&opening.pod->meta);
        VEC_PUSH(backlog->openings, opening);
    }
}

void backlog_note_settling(struct backlog *backlog)
{
    backlog->has_settlings |= (backlog->cures & CHANGE_SETTLED) != 0;
}

void backlog_note_arrival(struct backlog *backlog, const struct cluster *cluster,
                          const struct pod *pod)
{
    if (!(backlog->cures & CHANGE_ARRIVAL))
        return;
    MAP_FOR_EACH (struct peers, peers, &backlog->peers) {
        if (peers->cures & CHANGE_ARRIVAL && pod_awaits(cluster, peers_oldest(peers)->pod, pod)) {
            backlog->news++;
            send_scout(backlog, peers_wake(peers));
        }
    }
    for (size_t i = backlog->blocked.count; i-- > 0;) {
        struct ticket *ticket = backlog->blocked.items[i];
        if (ticket->cures & CHANGE_ARRIVAL && pod_awaits(cluster, ticket->pod, pod))
            backlog_make_ready(backlog, ticket);
    }
}

static struct ticket *first_timer(const struct backlog *backlog)
{
    struct heap_link *link = heap_first(&backlog->timers);
    return link ? HEAP_MEMBER(link, struct ticket, timer) : NULL;
}

static int64_t settling_due_ms(const struct backlog *backlog)
{
    return backlog->has_settlings ? backlog->next_settling_ms : INT64_MAX;
}

static int64_t retelling_due_ms(const struct backlog *backlog)
{
    const struct ticket *first = TAILQ_FIRST(&backlog->rota);
    return first && first->heard < backlog->news ? backlog->next_retelling_ms : INT64_MAX;
}

static void wake_by_timers(struct backlog *backlog, int64_t now_ms)
{
    for (struct ticket *due; (due = first_timer(backlog)) && due->due_ms <= now_ms;) {
        /* A scout's refusal has replaced the one that set the timer. */
        if (due->peers && due->round != due->peers->round) {
            heap_remove(&backlog->timers, &due->timer);
        } else if (due->peers && due->cures & CURE_ALLOWANCE) {
            backlog->news++;
            send_scout(backlog, peers_wake(due->peers));
        } else {
            backlog_make_ready(backlog, due);
        }
    }
}

void backlog_wake_due(struct backlog *backlog, int64_t now_ms)
{
    if (settling_due_ms(backlog) <= now_ms) {
        backlog->changes |= CHANGE_SETTLED;
        backlog->has_settlings = false;
        backlog->next_settling_ms = now_ms + SETTLING_EVERY_MS;
    }
    wake_by_changes(backlog);
    wake_by_timers(backlog, now_ms);

    if (backlog->counts[STAGE_READY] == 0 && retelling_due_ms(backlog) <= now_ms) {
        backlog_make_ready(backlog, TAILQ_FIRST(&backlog->rota));
        backlog->next_retelling_ms = now_ms + RETELLING_EVERY_MS;
    }
}

int64_t backlog_next_due_ms(const struct backlog *backlog)
{
    if (backlog->counts[STAGE_READY] > 0 || has_changes(backlog))
        return 0;
    const struct ticket *timer = first_timer(backlog);
    int64_t due_ms = LESSER(settling_due_ms(backlog), retelling_due_ms(backlog));
    return timer ? LESSER(timer->due_ms, due_ms) : due_ms;
}
