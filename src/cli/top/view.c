#include "cli/top/view.h"

#include <limits.h>

enum {
    USUAL_LINES = 100,
    MOST_WAITING_SHOWN = 20,
    MOST_WAITING_LISTED = 500,
};

struct overview top_view_survey(const struct top_view *view, struct snapshot *snapshot)
{
    AUTO_VEC struct pod_list pending = {0};
    snapshot_list_pending(snapshot, &pending);
    SCOPED(hearing_close) struct hearing hearing = hearing_open(snapshot, &view->hearing);
    return overview_make(&hearing.inquiry, &pending,
                         view->shows_all ? SIZE_MAX
                         : view->is_json ? MOST_WAITING_LISTED
                                         : MOST_WAITING_SHOWN);
}

int top_view_check(const struct top_view *view, const struct overview *overview, struct error *err)
{
    FOR_EACH (name, view->node_names) {
        if (overview_find_node(overview, *name))
            continue;
        AUTO_VEC struct text_list names = {0};
        FOR_EACH (node, overview->nodes)
            VEC_PUSH(names, node->name);
        const char *meant = text_nearest(*name, names.items, names.count);
        return error_set(err, "found no node named %.200s that has GPUs%s%s%s", *name,
                         meant ? "; did you mean " : "", text_or(meant, ""), meant ? "?" : "");
    }
    return 0;
}

static int count_lines_allowed(const struct top_view *view, struct screen screen)
{
    if (view->watches && screen.rows > 0)
        return screen.rows - 1;
    return view->shows_all || view->node_names.count > 0 ? INT_MAX : USUAL_LINES;
}

void top_view_render(const struct top_view *view, struct frame frame, struct screen screen,
                     struct buffer *out)
{
    AUTO_VEC struct node_views nodes = {0};
    FOR_EACH (node, frame.overview->nodes)
        if (view->node_names.count == 0 || text_list_contains(&view->node_names, node->name))
            VEC_PUSH(nodes, node);
    frame.nodes = nodes;

    if (view->is_json) {
        frame_write_json(&(struct json_writer){out, .indented = !view->watches}, &frame);
        buffer_putc(out, '\n');
        return;
    }
    SCOPED(canvas_free) struct canvas canvas = {.screen = screen};
    frame_draw(&canvas, &frame, count_lines_allowed(view, screen));
    buffer_puts(out, buffer_text(&canvas.text));
}
