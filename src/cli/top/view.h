/* What the user asked `berth top` to show, and how. */
#pragma once

#include "cli/hearing.h"
#include "cli/top/frame.h"

struct top_view {
    struct hearing_options hearing;
    struct text_list node_names; /* none for all */
    bool shows_all, is_json, watches;
};

struct overview top_view_survey(const struct top_view *view, struct snapshot *snapshot);

/* Fails if a node that was named has no GPUs, or does not exist. */
int top_view_check(const struct top_view *view, const struct overview *overview, struct error *err);

/* Appends whole lines. The frame's `nodes` are chosen here. */
void top_view_render(const struct top_view *view, struct frame frame, struct screen screen,
                     struct buffer *out);
