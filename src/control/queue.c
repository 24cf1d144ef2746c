#include "control/queue.h"

#include "engine/neighbours.h"
#include "model/change.h"

enum {
    FIRST_BACKOFF_MS = 500,
    LONGEST_BACKOFF_MS = 10 * 1000
};

static bool is_more_urgent(const struct heap_link *a, const struct heap_link *b)
{
    return pod_compare_urgency(HEAP_MEMBER(a, struct ticket, ready)->pod,
                               HEAP_MEMBER(b, struct ticket, ready)->pod) < 0;
}

static bool is_due_sooner(const struct heap_link *a, const struct heap_link *b)
{
    return HEAP_MEMBER(a, struct ticket, timer)->due_ms <
           HEAP_MEMBER(b, struct ticket, timer)->due_ms;
}

void queue_init(struct queue *queue)
{
    *queue =
        (struct queue){.ready.comes_before = is_more_urgent, .timers.comes_before = is_due_sooner};
}

static void ticket_free(struct ticket *ticket)
{
    object_release(&ticket->pod->meta);
    free(ticket);
}

void queue_free(struct queue *queue)
{
    MAP_FOR_EACH (struct ticket, ticket, &queue->tickets)
        ticket_free(ticket);
    map_free(&queue->tickets);
    VEC_FREE(queue->ready.links);
    VEC_FREE(queue->timers.links);
    VEC_FREE(queue->blocked);
}

static void leave_stage(struct queue *queue, struct ticket *ticket)
{
    queue->counts[ticket->stage]--;
    heap_remove(&queue->ready, &ticket->ready);
    heap_remove(&queue->timers, &ticket->timer);
    if (ticket->stage == STAGE_BLOCKED) {
        struct ticket *last = VEC_POP(queue->blocked);
        queue->blocked.items[ticket->blocked_at] = last;
        last->blocked_at = ticket->blocked_at;
    }
}

static void move(struct queue *queue, struct ticket *ticket, enum stage stage, int64_t due_ms)
{
    leave_stage(queue, ticket);
    queue->counts[stage]++;
    ticket->stage = stage;
    ticket->due_ms = due_ms;
    if (due_ms)
        heap_put(&queue->timers, &ticket->timer);
    if (stage == STAGE_READY)
        heap_put(&queue->ready, &ticket->ready);
    if (stage == STAGE_BLOCKED) {
        ticket->blocked_at = queue->blocked.count;
        VEC_PUSH(queue->blocked, ticket);
    }
}

struct ticket *queue_add(struct queue *queue, const struct pod *pod)
{
    struct ticket *ticket = NEW(struct ticket);
    ticket->pod = (const struct pod *)object_retain(&pod->meta);
    map_put(&queue->tickets, pod->meta.key, ticket);
    queue->counts[STAGE_READY]++;
    heap_put(&queue->ready, &ticket->ready);
    return ticket;
}

void queue_update(struct queue *queue, struct ticket *ticket, const struct pod *pod)
{
    AUTO(object_release) const struct object *old = &ticket->pod->meta;
    ticket->pod = (const struct pod *)object_retain(&pod->meta);
    map_put(&queue->tickets, pod->meta.key, ticket);
    if (ticket->stage == STAGE_READY)
        heap_put(&queue->ready, &ticket->ready);
}

void queue_drop(struct queue *queue, struct ticket *ticket)
{
    leave_stage(queue, ticket);
    ticket_free(map_remove(&queue->tickets, ticket->pod->meta.key));
}

void queue_make_ready(struct queue *queue, struct ticket *ticket)
{
    move(queue, ticket, STAGE_READY, 0);
}

void queue_mark_binding(struct queue *queue, struct ticket *ticket)
{
    move(queue, ticket, STAGE_BINDING, 0);
}

static void wake_by_changes(struct queue *queue)
{
    unsigned changes = queue->changes;
    queue->changes = 0;
    if (!(changes & queue->cures))
        return;

    queue->cures = 0;
    for (size_t i = queue->blocked.count; i-- > 0;) {
        struct ticket *ticket = queue->blocked.items[i];
        if (ticket->cures & changes)
            queue_make_ready(queue, ticket);
        else
            queue->cures |= ticket->cures;
    }
}

void queue_block(struct queue *queue, struct ticket *ticket, unsigned cures, int64_t due_ms)
{
    wake_by_changes(queue); /* what has changed so far is no news to this one */
    move(queue, ticket, STAGE_BLOCKED, due_ms);
    ticket->cures = cures;
    queue->cures |= cures;
}

void queue_back_off(struct queue *queue, struct ticket *ticket, int64_t now_ms)
{
    int64_t wait_ms = (int64_t)FIRST_BACKOFF_MS << LESSER(ticket->failures, 16);
    ticket->failures++;
    move(queue, ticket, STAGE_BACKING_OFF, now_ms + LESSER(wait_ms, LONGEST_BACKOFF_MS));
}

void queue_note_changes(struct queue *queue, unsigned changes)
{
    queue->changes |= changes & ~(unsigned)CHANGE_ARRIVAL;
}

void queue_note_arrival(struct queue *queue, const struct cluster *cluster, const struct pod *pod)
{
    if (!(queue->cures & CHANGE_ARRIVAL))
        return;
    for (size_t i = queue->blocked.count; i-- > 0;) {
        struct ticket *ticket = queue->blocked.items[i];
        if (ticket->cures & CHANGE_ARRIVAL && pod_awaits(cluster, ticket->pod, pod))
            queue_make_ready(queue, ticket);
    }
}

static struct ticket *first_timer(const struct queue *queue)
{
    struct heap_link *link = heap_first(&queue->timers);
    return link ? HEAP_MEMBER(link, struct ticket, timer) : NULL;
}

struct ticket *queue_next(struct queue *queue, int64_t now_ms)
{
    wake_by_changes(queue);
    for (struct ticket *due; (due = first_timer(queue)) && due->due_ms <= now_ms;)
        queue_make_ready(queue, due);

    struct heap_link *link = heap_first(&queue->ready);
    return link ? HEAP_MEMBER(link, struct ticket, ready) : NULL;
}

int64_t queue_next_due_ms(const struct queue *queue)
{
    if (heap_first(&queue->ready) || queue->changes & queue->cures)
        return 0;
    const struct ticket *timer = first_timer(queue);
    return timer ? timer->due_ms : INT64_MAX;
}
