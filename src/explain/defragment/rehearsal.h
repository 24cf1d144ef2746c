/* A set of moves, played in the engine as its commands would play it in the cluster:
 *
 *  1. The nodes that lose pods are cordoned, or the replacements would take the same room again.
 *  2. The pods are evicted one by one. Each replacement goes where the engine puts it, or waits.
 *  3. The nodes are uncordoned, and all that wait take their turns: by priority, and replacements
 *     last, being the youngest. That is how a pod moves to another card of its node, or into the
 *     room that another mover has left. */
#pragma once

#include "explain/defragment/layout.h"

/* Its holds are borrowed from the cluster. */
struct rehearsal {
    enum {
        REHEARSAL_WORKS,
        REHEARSAL_LEAVES_WAITING, /* the pod that it was for */
        REHEARSAL_STRANDS,        /* a replacement, which has no place */
        REHEARSAL_PREEMPTS,       /* a replacement would evict others rather than wait */
    } end;
    struct occupant *stranded;
    struct sites opened;
    VEC(const struct hold *) starts; /* of waiting pods, whether or not it was for them */
    VEC(const struct hold *) holds;  /* all that it put */
};

/* Inside a trial, which it leaves as things then stand. It stops at the first failure. */
struct rehearsal rehearse(struct layout *layout, const struct waiter *target,
                          const struct occupants *movers);
void rehearsal_free(struct rehearsal *rehearsal);
