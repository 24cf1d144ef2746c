/* The smallest set of moves that lets a party start. */
#pragma once

#include "explain/defragment/party.h"

struct solution {
    struct occupants movers; /* in the order of their eviction; the caller frees it */
    bool is_proven;          /* that no fewer would do or, if there are none, that none would */
};

/* For a party that does not fit now. Spends about `effort` at most. Leaves the cluster and the
 * layout as they were. */
struct solution search_moves(struct layout *layout, const struct party *party, int64_t effort);
