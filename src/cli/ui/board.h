/* The map, the waiting pods, the rollouts and the queues, made anew only when they are asked for
 * and the cluster has changed. */
#pragma once

#include "cli/hearing.h"
#include "cli/track/tracker.h"
#include "cli/ui/part.h"
#include "explain/overview/overview.h"

/* Zeroed but for its first two fields, it is ready. */
struct board {
    struct tracker *tracker;
    const struct hearing_options *options;

    struct overview overview;
    struct part map, queues;
    int64_t makings;

    /* Private. */
    struct refresh refresh;
};

/* Leaves it as it is if it was made too recently for what that cost. */
void board_refresh(struct board *board);
void board_free(struct board *board);

/* What `why -o json` has on one pod, as things stand. False if no such pod is waiting. */
bool board_explain(struct board *board, const char *key, struct json_writer *json);
