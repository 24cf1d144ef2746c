#include <stdio.h>

#include "cli/cli.h"
#include "cli/top/watch.h"

static int show_once(const struct top_view *view, struct snapshot *snapshot, struct error *err)
{
    if (snapshot_load(snapshot, err) < 0)
        return -1;
    SCOPED(overview_free) struct overview overview = top_view_survey(view, snapshot);
    if (top_view_check(view, &overview, err) < 0)
        return -1;

    AUTO_VEC struct text_list unread = {0};
    if (view->is_json) /* beside text, they are on standard error */
        snapshot_list_unread(snapshot, &unread);
    SCOPED(buffer_free) struct buffer out = {0};
    top_view_render(view, (struct frame){&overview, .now_ms = snapshot->now_ms, .unread = unread},
                    screen_measure(), &out);
    fputs(buffer_text(&out), stdout);
    return EXIT_ALL_WELL;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free) struct snapshot snapshot = {.depth = NEEDED_FOR_WHY};
    struct top_view view = {0};
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &snapshot, true)},
        {"watch", 'w', NULL, "Keep it current, until interrupted.", .truth = &view.watches},
        {"all", 0, NULL, "Show every node, card and waiting pod, however many there are.",
         .truth = &view.shows_all},
        {.more = hearing_flags(arena, &view.hearing)},
        {0},
    };
    if (flags_parse(invocation, flags, SIZE_MAX, err) < 0)
        return -1;
    view.node_names = invocation->operands;
    view.is_json = snapshot.output == OUTPUT_JSON;
    return view.watches ? top_watch(&view, &snapshot, err) : show_once(&view, &snapshot, err);
}

const struct command COMMAND_TOP = {
    .name = "top",
    .operands = " [NODE...]",
    .summary = "Show the cards as bars, who holds which share, and what is waiting",
    .description =
        "Shows how much of the GPUs is held, idle and stranded; each team's part; each node's\n"
        "cards with their holders; and the pods that wait, with the reason. A large cluster is\n"
        "summed up by model: name a NODE to see its cards. It writes nothing.",
    .example = "berth top --watch",
    .run = run,
};
