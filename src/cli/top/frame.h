/* All that `berth top` shows at one time. */
#pragma once

#include "cli/top/node_table.h"
#include "cli/track/tracker.h"

struct frame {
    const struct overview *overview;
    struct node_views nodes; /* to be shown */
    int64_t now_ms;
    struct problem problem;
    struct text_list unread;
};

/* It aims at `most_lines`, and passes that only if it is very few. */
void frame_draw(struct canvas *canvas, const struct frame *frame, int most_lines);

void frame_write_json(struct json_writer *json, const struct frame *frame);
