/* Says on standard error that loading is under way, once it has taken a second. On a terminal that
 * is one line, which is rewritten and then erased. */
#pragma once

#include "base/macros.h"

struct progress {
    int64_t next_ms;
    size_t objects;
    bool is_on_screen;
};

struct progress progress_begin(void);
struct progress progress_silent(void);

/* One more object has been read. */
void progress_count(struct progress *progress);

/* To be called now and then while nothing arrives. */
void progress_tick(struct progress *progress);
void progress_end(struct progress *progress);
