/* The pods that control has taken up, each at one stage:
 *
 *     READY ──> BINDING ──> (the watch shows it bound, or gone)
 *       ^  │       │ refused, or no answer
 *       │  v       v
 *     BLOCKED   BACKING_OFF ──> READY
 *
 * A blocked pod becomes ready on a change that could help it, or when its timer is due. */
#pragma once

#include "base/heap.h"
#include "model/cluster.h"

enum stage {
    STAGE_READY,
    STAGE_BLOCKED,
    STAGE_BACKING_OFF,
    STAGE_BINDING,
    STAGE_COUNT
};

struct ticket {
    const struct pod *pod; /* its newest version */
    enum stage stage;
    unsigned cures;
    int failures;                /* of writes, in a row */
    bool bind_in_doubt;          /* so its hold stays, and the same bind is sent again */
    bool confirmed;              /* bound, though the watch may not show it yet */
    int64_t volumes_deadline_ms; /* not 0 while it waits for its volumes */

    /* Private. */
    int64_t due_ms;
    struct heap_link ready, timer;
    size_t blocked_at;
};

struct queue {
    struct map tickets;
    size_t counts[STAGE_COUNT];

    /* Private. */
    struct heap ready, timers;
    VEC(struct ticket *) blocked;
    unsigned cures;   /* of all the blocked, or more */
    unsigned changes; /* since they were last looked at */
};

void queue_init(struct queue *queue);
void queue_free(struct queue *queue);

/* A new ticket is ready. */
struct ticket *queue_add(struct queue *queue, const struct pod *pod);
void queue_update(struct queue *queue, struct ticket *ticket, const struct pod *pod);
void queue_drop(struct queue *queue, struct ticket *ticket);

void queue_make_ready(struct queue *queue, struct ticket *ticket);
void queue_mark_binding(struct queue *queue, struct ticket *ticket);

/* `due_ms` is 0 for no timer. */
void queue_block(struct queue *queue, struct ticket *ticket, unsigned cures, int64_t due_ms);

/* Waits longer for each failure in a row. */
void queue_back_off(struct queue *queue, struct ticket *ticket, int64_t now_ms);

/* Wakes those that a set of `enum change` could help. A burst of changes costs one look at them. */
void queue_note_changes(struct queue *queue, unsigned changes);

/* Wakes those that wait for a pod like this one to arrive. */
void queue_note_arrival(struct queue *queue, const struct cluster *cluster, const struct pod *pod);

/* The most urgent ready ticket, which stays ready, or NULL. */
struct ticket *queue_next(struct queue *queue, int64_t now_ms);

/* When queue_next may next find one: 0 for now, INT64_MAX for not without a change. */
int64_t queue_next_due_ms(const struct queue *queue);
