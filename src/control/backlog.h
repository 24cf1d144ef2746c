/* The tickets, and what moves them from stage to stage. */
#pragma once

#include "control/line.h"
#include "control/openings.h"

struct backlog {
    struct map tickets;
    size_t counts[STAGE_COUNT];

    struct line line;

    /* Private. */
    struct heap timers;
    VEC(struct ticket *) blocked; /* but for those that have peers */
    struct map peers;
    unsigned cures;               /* of all the blocked, or more */
    unsigned changes;             /* since they were last looked at */
    VEC(struct opening) openings; /* likewise */
    bool has_settlings;           /* that are yet to count among the changes */
    int64_t next_settling_ms;

    TAILQ_HEAD(, ticket) rota; /* those that may be spared turns, by when they last had one */
    uint64_t news;             /* counts the times that any may have been */
    int64_t next_retelling_ms;
};

void backlog_init(struct backlog *backlog, struct cluster *cluster);
void backlog_free(struct backlog *backlog);

/* A new ticket is ready. */
struct ticket *backlog_add(struct backlog *backlog, const struct pod *pod);

/* For a new version that asks for the same, or after backlog_reconsider. */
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

/* The same for one whose refusal says what its peers would be told. */
void backlog_block_with_peers(struct backlog *backlog, struct ticket *ticket, unsigned cures,
                              int64_t due_ms, int64_t now_ms);

/* Gives a blocked one a turn in due course, should it be spared any, so that its reasons are
 * renewed. */
void backlog_keep_informed(struct backlog *backlog, struct ticket *ticket);

/* Waits longer for each failure in a row. */
void backlog_back_off(struct backlog *backlog, struct ticket *ticket, int64_t now_ms);

/* Wakes those that a set of `enum change` could help. A burst of changes costs one look at them. */
void backlog_note_changes(struct backlog *backlog, unsigned changes);

/* The same for CHANGE_ROOM that is down to one pod or hold, and to the node that it was on. */
void backlog_note_opening(struct backlog *backlog, struct opening opening, bool was_promise);

/* The same for CHANGE_SETTLED, but no more than once a second: binds come in their thousands. */
void backlog_note_settling(struct backlog *backlog);

/* Wakes those that wait for a pod like this one to arrive. */
void backlog_note_arrival(struct backlog *backlog, const struct cluster *cluster,
                          const struct pod *pod);

/* Makes ready those that a change or a timer calls for. */
void backlog_wake_due(struct backlog *backlog, int64_t now_ms);

/* When one may next be ready: 0 for now, INT64_MAX for not without a change. */
int64_t backlog_next_due_ms(const struct backlog *backlog);
