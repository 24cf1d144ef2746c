/* The doctor's rules, run again as the cluster changes. That can take long, so a twin of the
 * process does it, and the last findings stand meanwhile. Zeroed but for its first three fields, it
 * is ready. */
#pragma once

#include "cli/load_logs.h"
#include "cli/track/tracker.h"
#include "cli/ui/part.h"

struct rounds {
    struct loop *loop;
    struct tracker *tracker;
    const struct text_list *log_directories;

    struct part findings;
    struct error failure; /* of the last round; empty if it went well */

    /* Private. */
    uint64_t changes;
    struct pace pace;
    struct twin *twin;
    struct logs logs;
    int64_t logs_since_ms;
    struct log_fetch *fetch;
};

/* Starts a round, if there is cause and the last has been rested from for what it cost. */
void rounds_prompt(struct rounds *rounds);

/* Gives up the round under way: before the tracker's snapshot goes. */
void rounds_interrupt(struct rounds *rounds);
void rounds_free(struct rounds *rounds);
