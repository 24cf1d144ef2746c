/* The tickets, and what moves them from stage to stage. */
#pragma once

#include "control/line.h"

struct backlog {
    struct map tickets;
    size_t counts[STAGE_COUNT];

    struct line line;

    /* Private. */
    struct heap timers;
    VEC(struct ticket *) blocked; /* but for those that have peers */
    struct map peers;
    unsigned cures;   /* of all the blocked, or more */
    unsigned changes; /* since they were last looked at */
};

void backlog_init(struct backlog *backlog, struct cluster *cluster);
void backlog_free(struct backlog *backlog);

/* A new ticket is ready. */
struct ticket *backlog_add(struct backlog *backlog, const struct pod *pod);
void backlog_update(struct backlog *backlog, struct ticket *ticket, const struct pod *pod);
void backlog_drop(struct backlog *backlog, struct ticket *ticket);

void backlog_make_ready(struct backlog *backlog, struct ticket *ticket);

/* Makes it ready, unless it is backing off: a turn of its gang's must not cut that short. */
void backlog_wake(struct backlog *backlog, struct ticket *ticket);

/* Makes it ready, in whichever queue it now belongs to. */
void backlog_reconsider(struct backlog *backlog, struct ticket *ticket);
void backlog_mark_binding(struct backlog *backlog, struct ticket *ticket);

/* `due_ms` is 0 for no timer. */
void backlog_block(struct backlog *backlog, struct ticket *ticket, unsigned cures, int64_t due_ms);

/* The same for one whose refusal says what its peers would be told, and that need not hear it. */
void backlog_block_with_peers(struct backlog *backlog, struct ticket *ticket, unsigned cures,
                              int64_t due_ms, int64_t now_ms);

/* Waits longer for each failure in a row. */
void backlog_back_off(struct backlog *backlog, struct ticket *ticket, int64_t now_ms);

/* Wakes those that a set of `enum change` could help. A burst of changes costs one look at them. */
void backlog_note_changes(struct backlog *backlog, unsigned changes);

/* Wakes those that wait for a pod like this one to arrive. */
void backlog_note_arrival(struct backlog *backlog, const struct cluster *cluster,
                          const struct pod *pod);

/* Makes ready those that a change or a timer calls for. */
void backlog_wake_due(struct backlog *backlog, int64_t now_ms);

/* When one may next be ready: 0 for now, INT64_MAX for not without a change. */
int64_t backlog_next_due_ms(const struct backlog *backlog);
