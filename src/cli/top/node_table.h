/* The nodes, each with its cards as bars and their holders. */
#pragma once

#include "cli/top/bars.h"

struct node_views {
    const struct node_view **items;
    size_t count, capacity;
};

/* In as much detail as `most_lines` allows: a line for each card that is held; else a line for each
 * node; else one for each model, and for the nodes that have the most to look into. */
void node_table_put(struct canvas *canvas, const struct node_views *nodes, int most_lines);
