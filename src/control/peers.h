/* Blocked tickets that ask for the same, and differ only in age, run time and labels.
 *
 * If one is refused, so would every younger one be, unless it is short enough to use room that is
 * reserved. So a change wakes only the oldest, as a scout, and what becomes of the scout says who
 * is next. A long line then costs a turn for each kind of pod in it, and not for each pod.
 *
 * One thing can come out differently. If a queue fills between the scout's turn and the turn that
 * a younger peer would have had, that peer misses the queue's reservation until the next change. */
#pragma once

#include "control/ticket.h"
#include "model/cluster.h"

struct peers {
    unsigned cures;
    uint64_t round;       /* counts their wakings */
    struct ticket *scout; /* ready, or NULL */

    /* Private. */
    VEC(struct peer {
        struct ticket *ticket;
        int64_t run_time_ms;
    }) members;         /* oldest first; each is blocked or ready */
    int64_t longest_ms; /* of the run times that may yet fare better */
    char key[];
};

static inline const struct ticket *peers_oldest(const struct peers *peers)
{
    return peers->members.items[0].ticket;
}

/* Sets `ticket->peers`, unless the pod is of a kind that has none. */
void peers_join(struct map *all, struct ticket *ticket);

/* Each of these returns the new scout, which is to be made ready, or NULL. */
struct ticket *peers_leave(struct map *all, struct ticket *ticket);
struct ticket *peers_wake(struct peers *peers);
struct ticket *peers_note_refusal(const struct ticket *ticket, const struct cluster *cluster,
                                  int64_t now_ms);
