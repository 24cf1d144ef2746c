/* The cards of one node and their holders, in one form whichever way the node offers them. */
#pragma once

#include "explain/overview/overview.h"

/* In place of a resource's name, for devices that are had through a claim. */
#define CLAIMED_DEVICES "ResourceClaim"

enum {
    WHOLE_MILLI = 1000
};

/* Cards that cannot be told apart. A node may offer millions by a count. */
struct lot {
    struct card_view view;
    int64_t copies;
    const char *resource;    /* under which pods ask for them */
    const struct card *card; /* NULL unless an inventory lists it */
    struct card_load load;   /* of that */
    bool is_stranded;
};

struct lots {
    struct lot *items;
    size_t count, capacity;
};

/* Returns the name of the way in which the node offers GPUs, or NULL if it has none. Counts the
 * holders in their teams' `pods`. */
const char *lots_gather(struct overview *overview, struct cluster *cluster, const struct host *host,
                        struct lots *lots);

/* Whether it counts a vendor's cards or parts of them, as nvidia.com/mig-1g.5gb does. */
bool resource_counts_cards(const char *name);
