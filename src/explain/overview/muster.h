/* Who holds the cards of the node that is being looked at. */
#pragma once

#include "explain/overview/lots.h"

struct holder_list {
    struct card_holder *items;
    size_t count, capacity;
};

/* Zeroed but for its first three fields, it is ready. */
struct muster {
    struct overview *overview;
    struct cluster *cluster;
    const struct host *host;
    struct map holders; /* by the pod's key */
};

void muster_free(struct muster *muster);

/* With no amounts. A pod is counted in its team when it is first asked for. */
struct card_holder muster_holder(struct muster *muster, const struct pod *pod);

/* Gives the card these holders, whose parts are scaled to add up to `held_milli`: the largest need
 * of one may be memory and of another cores, so that together they take less than their sum. */
void muster_seat(struct muster *muster, struct card_view *card, struct holder_list *holders,
                 int64_t held_milli);
