/* How long things have been so, by this process's own clock: a node's may be wrong. */
#pragma once

#include "base/map.h"
#include "net/loop.h"

/* Zero it, and set its first field. */
struct stopwatches {
    struct timer *alarm; /* set for when the next runs out */

    /* Private. */
    struct map by_key;
    int64_t soonest_ms;
};

/* Whether every pass for that long has asked this. */
bool stopwatches_check(struct stopwatches *watches, const char *key, int64_t duration_ms);

/* Ends a pass. */
void stopwatches_sweep(struct stopwatches *watches);
void stopwatches_free(struct stopwatches *watches);
