#include "control/backlog.h"

#include "control/peers.h"
#include "engine/neighbours.h"
#include "model/change.h"

enum {
    FIRST_BACKOFF_MS = 500,
    LONGEST_BACKOFF_MS = 10 * 1000
};

static bool is_due_sooner(const struct heap_link *a, const struct heap_link *b)
{
    return HEAP_MEMBER(a, struct ticket, timer)->due_ms <
           HEAP_MEMBER(b, struct ticket, timer)->due_ms;
}

void backlog_init(struct backlog *backlog, struct cluster *cluster)
{
    *backlog = (struct backlog){.timers.comes_before = is_due_sooner};
    line_init(&backlog->line, cluster);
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
}

static void leave_stage(struct backlog *backlog, struct ticket *ticket)
{
    backlog->counts[ticket->stage]--;
    line_set_ready(&backlog->line, ticket, false);
    heap_remove(&backlog->timers, &ticket->timer);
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

/* Leaves it ready, if it had any. */
static void leave_peers(struct backlog *backlog, struct ticket *ticket)
{
    if (!ticket->peers)
        return;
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

static void wake_by_changes(struct backlog *backlog)
{
    unsigned changes = backlog->changes;
    backlog->changes = 0;
    if (!(changes & backlog->cures))
        return;

    backlog->cures = 0;
    MAP_FOR_EACH (struct peers, peers, &backlog->peers) {
        if (peers->cures & changes)
            send_scout(backlog, peers_wake(peers));
        backlog->cures |= peers->cures;
    }
    for (size_t i = backlog->blocked.count; i-- > 0;) {
        struct ticket *ticket = backlog->blocked.items[i];
        if (ticket->cures & changes)
            backlog_make_ready(backlog, ticket);
        else
            backlog->cures |= ticket->cures;
    }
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
    ticket->round = ticket->peers->round;
    ticket->cures = cures;
    ticket->peers->cures |= cures;
    backlog->cures |= cures;
    send_scout(backlog, peers_note_refusal(ticket, backlog->line.cluster, now_ms));
}

void backlog_back_off(struct backlog *backlog, struct ticket *ticket, int64_t now_ms)
{
    int64_t wait_ms = (int64_t)FIRST_BACKOFF_MS << LESSER(ticket->failures, 16);
    ticket->failures++;
    leave_peers(backlog, ticket);
    move(backlog, ticket, STAGE_BACKING_OFF, now_ms + LESSER(wait_ms, LONGEST_BACKOFF_MS));
}

void backlog_note_changes(struct backlog *backlog, unsigned changes)
{
    backlog->changes |= changes & ~(unsigned)CHANGE_ARRIVAL;
}

void backlog_note_arrival(struct backlog *backlog, const struct cluster *cluster,
                          const struct pod *pod)
{
    if (!(backlog->cures & CHANGE_ARRIVAL))
        return;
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

void backlog_wake_due(struct backlog *backlog, int64_t now_ms)
{
    wake_by_changes(backlog);
    for (struct ticket *due; (due = first_timer(backlog)) && due->due_ms <= now_ms;) {
        /* A scout's refusal has replaced the one that set the timer. */
        if (due->peers && due->round != due->peers->round)
            heap_remove(&backlog->timers, &due->timer);
        else
            backlog_make_ready(backlog, due);
    }
}

int64_t backlog_next_due_ms(const struct backlog *backlog)
{
    if (backlog->counts[STAGE_READY] > 0 || backlog->changes & backlog->cures)
        return 0;
    const struct ticket *timer = first_timer(backlog);
    return timer ? timer->due_ms : INT64_MAX;
}
