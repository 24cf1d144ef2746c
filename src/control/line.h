/* Whose turn it is, among the ready tickets.
 *
 * From the root down, the turn goes to the queue with the highest priority and then the lowest
 * share. Within a leaf it goes to the highest priority and then to the oldest pod or, if the leaf
 * sorts fairly, to the application with the lowest share. */
#pragma once

#include "control/ticket.h"
#include "model/cluster.h"

struct line {
    struct cluster *cluster;

    /* Private. */
    struct heap owed, promised;
    struct heap unseated; /* their queues are looked up when a turn is next taken */
    struct map leaves;    /* by path */
    VEC(struct lane *) ready_lanes;
    uint64_t generation; /* of the books that the seats are from */
    size_t ready;
};

void line_init(struct line *line, struct cluster *cluster);

/* Every ticket must have left. */
void line_free(struct line *line);

void line_set_ready(struct line *line, struct ticket *ticket, bool is_ready);

/* For a ticket that is not ready, and whose queue may have changed or which waits no more. */
void line_unseat(struct line *line, struct ticket *ticket);

/* Adds those that are ready in their queues, in no order; or none, while any has precedence. */
void line_list_ready(const struct line *line, struct tickets *tickets);

/* NULL if none is ready. */
struct ticket *line_first(struct line *line);

/* Among all that wait in its leaf, from 1. In a long line it may be a few percent off. */
size_t line_place(struct line *line, struct ticket *ticket);
