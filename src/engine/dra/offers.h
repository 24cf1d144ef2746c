/* The devices that a node can reach, and which of them suit an ask. Only the search uses this. */
#pragma once

#include "engine/dra/search.h"

struct offer {
    const struct device *device;
    bool is_taken;       /* by a claim or a hold, in whole or in part */
    bool is_taken_whole; /* so that only admin access can have it */
    int picks;           /* by the search so far, but for admin access */
    wide *capacity_left; /* of one that is shared, by position; otherwise NULL */
    wide **counters_left;
    bool is_counted; /* by the search's quick bound */
};

struct shelf {
    struct arena *arena;
    const struct device_stock *stock;
    VEC(struct offer) offers;   /* in order of pool, slice and position */
    struct map counters;        /* what is left of each, by name */
    const char *unsettled_pool; /* one that is incomplete or invalid, or NULL */
    const char *doubt;          /* the first thing that had to be passed over, or NULL */
    uint64_t spent;             /* on selectors */
};

struct candidate_device {
    struct offer *offer;
    struct device_amounts consumed; /* by position, if the device is shared */
};

struct shortlist {
    SPAN(struct candidate_device) devices; /* that suit the ask and may be free for it */
    size_t needed;                         /* more than there are, if it cannot be met */
    size_t matches;                        /* of an ask for all, free or not */
    bool has_first_match;
    const char *error; /* that cut the list short, or NULL */
};

void offers_gather(struct shelf *shelf, const struct host *host);
void offers_free(struct shelf *shelf);
struct shortlist offers_shortlist(struct shelf *shelf, const struct resolved_ask *resolved);
