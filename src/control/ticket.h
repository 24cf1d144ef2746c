/* A pod that control has taken up. It is at one stage:
 *
 *     READY ──> BINDING ──> (the watch shows it bound, or gone)
 *       ^  │       │ refused, or no answer
 *       │  v       v
 *     BLOCKED   BACKING_OFF ──> READY
 *
 * A blocked pod becomes ready on a change that could help it, or when its timer is due. */
#pragma once

#include <sys/queue.h>

#include "base/heap.h"
#include "model/pod/pod.h"

enum stage {
    STAGE_READY,
    STAGE_BLOCKED,
    STAGE_BACKING_OFF,
    STAGE_BINDING,
    STAGE_COUNT
};

enum precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_PROMISED, /* nominated or reserved: it goes before its equals in any queue */
    PRECEDENCE_OWED,     /* its gang has begun: it goes before all */
};

/* The least that a job needs: so many pods, with so many whole cards each. */
struct lack {
    enum vendor vendor;
    int64_t pods, cards; /* no cards if it is not known */
    int64_t run_time_ms;
    uint64_t generation; /* of the queue books */
};

struct ticket {
    const struct pod *pod; /* its newest version */
    enum stage stage;
    enum precedence precedence; /* takes effect when it next becomes ready */
    unsigned cures;
    struct lack lack;            /* as of its last refusal */
    int failures;                /* of writes, in a row */
    bool bind_is_due;            /* it has its hold, and its Binding is yet to be sent */
    bool bind_in_doubt;          /* so its hold stays, and the same bind is sent again */
    bool failed_to_evict;        /* when it last backed off, which need not delay a bind */
    bool confirmed;              /* bound, though the watch may not show it yet */
    bool is_doomed;              /* its Hard gang has timed out, so it is only to be failed */
    int64_t zones_deadline_ms;   /* until which a topology may still count its victims */
    int64_t volumes_deadline_ms; /* not 0 while it waits for its volumes or claims */
    int64_t may_move_ms;         /* its nomination, which has just moved */

    struct booking *booking; /* the reservation of its job, or NULL */
    int64_t may_book_ms;     /* after finding that no wait would make it fit */

    /* The backlog's. */
    int64_t due_ms;
    struct heap_link timer;
    size_t blocked_at;
    struct peers *peers; /* with whom it is woken, or NULL */
    uint64_t round;      /* of theirs, in which it was last refused */
    bool keeps_time;     /* its timer stands for theirs too */
    uint64_t heard;      /* the news that it had when it joined the rota; 0 if it is not in that */
    TAILQ_ENTRY(ticket) rota;

    /* The line's. */
    struct heap *heap; /* that it is ready in, or NULL */
    struct heap_link ready;
    struct lane *lane; /* NULL until it is seated */
    size_t seated_at, place;
};

struct tickets {
    struct ticket **items;
    size_t count, capacity;
};
