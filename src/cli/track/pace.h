/* Keeps work that is repeated to a part of the time, however large the cluster. */
#pragma once

#include "net/clock.h"

/* Zeroed, the work is due. */
struct pace {
    int64_t began_ms, due_ms;
};

static inline bool pace_is_due(const struct pace *pace)
{
    return clock_steady_ms() >= pace->due_ms;
}

static inline void pace_begin(struct pace *pace)
{
    pace->began_ms = clock_steady_ms();
}

/* It is next due after a rest of `rests` times as long as it took. */
static inline void pace_end(struct pace *pace, int64_t rests)
{
    int64_t now_ms = clock_steady_ms();
    pace->due_ms = now_ms + (now_ms - pace->began_ms) * rests;
}
