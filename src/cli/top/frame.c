#include "cli/top/frame.h"

#include <inttypes.h>

#include "cli/overview_json.h"
#include "cli/terminal.h"

enum {
    WIDEST_BAR = 60,
    WIDEST_TEAM = 40,
};

static void put_headline(struct canvas *canvas, const struct overview *overview)
{
    const struct use_totals *totals = &overview->totals;
    canvas_put(canvas, COLOUR_HEADING, "%" PRId64 " GPU%s on %zu of %zu node%s", totals->cards,
               plural(totals->cards), overview->nodes.count, overview->all_nodes,
               plural((int64_t)overview->all_nodes));
    if (totals->cards > 0) {
        canvas_put(canvas, COLOUR_HEADING, ", %d%% held  ",
                   (int)(totals->milli[USE_HELD] / totals->cards / 10));
        int room = canvas->screen.columns ? canvas->screen.columns - canvas->column : WIDEST_BAR;
        bar_put_totals(canvas, totals, LESSER(room, WIDEST_BAR));
    }
    canvas_end_line(canvas);
}

/* Which is the key to the bars, too. */
static void put_uses(struct canvas *canvas, const struct use_totals *totals)
{
    for (enum use use = 0; use < USE_COUNT; use++) {
        struct cards_text amount = milli_as_cards(totals->milli[use]);
        const char *name = use == USE_OUT ? "out of service" : USE_NAMES[use];
        int end = canvas->column + (int)(strlen(amount.text) + strlen(name)) + 3;
        if (canvas->column > 0 && canvas->screen.columns && end > canvas->screen.columns)
            canvas_end_line(canvas);
        canvas_put(canvas, use_colour(use), "%s", use_glyph(canvas, use));
        canvas_put(canvas, NULL, " %s %s", amount.text, name);
        canvas_cell(canvas, NULL, 3, "");
    }
    canvas_end_line(canvas);
}

static int compare_holdings(const void *left, const void *right)
{
    const struct team *a = *(struct team *const *)left, *b = *(struct team *const *)right;
    int order = COMPARE(b->held_milli, a->held_milli);
    order = order ? order : COMPARE(b->waiting_pods, a->waiting_pods);
    return order ? order : strcmp(a->name, b->name);
}

static void put_team_figures(struct canvas *canvas, const char *colour, const char *held,
                             const char *pods, const char *waiting)
{
    canvas_cell(canvas, colour, -10, held);
    canvas_cell(canvas, colour, -8, pods);
    canvas_cell(canvas, colour, -9, waiting);
    canvas_end_line(canvas);
}

static void put_teams(struct canvas *canvas, const struct overview *overview, size_t most)
{
    SCOPED(arena_free) struct arena arena = {0};
    SPAN(struct team *) teams;
    SPAN_COPY(&arena, teams, overview->teams);
    SORT(teams, compare_holdings);
    teams.count = teams.count > most + 1 ? most : teams.count;

    int width = sizeof("NAMESPACE") - 1;
    FOR_EACH (team, teams) {
        int needed = canvas_width_of((*team)->name);
        width = GREATER(width, needed);
    }
    if (canvas->screen.columns)
        width = LESSER(width, LESSER(canvas->screen.columns / 2, WIDEST_TEAM));

    canvas_end_line(canvas);
    canvas_cell(canvas, COLOUR_HEADING, width, overview->teams_are_queues ? "QUEUE" : "NAMESPACE");
    put_team_figures(canvas, COLOUR_HEADING, "HELD", "PODS", "WAITING");
    FOR_EACH (each, teams) {
        const struct team *team = *each;
        canvas_cell(canvas, team_colour(team), width, team->name);
        put_team_figures(canvas, NULL, milli_as_cards(team->held_milli).text,
                         arena_printf(&arena, "%zu", team->pods),
                         arena_printf(&arena, "%zu", team->waiting_pods));
    }
    if (teams.count < overview->teams.count) {
        canvas_put(canvas, COLOUR_FAINT, "and %zu more", overview->teams.count - teams.count);
        canvas_end_line(canvas);
    }
}

static void put_waiter(struct canvas *canvas, const struct waiting_view *row, int64_t now_ms,
                       int message_lines)
{
    SCOPED(arena_free) struct arena arena = {0};
    canvas_put(canvas, team_colour(row->team), "%s/%s", row->ns, row->name);
    if (row->pods > 1)
        canvas_put(canvas, NULL, " and %zu more like it", row->pods - 1);
    canvas_put(canvas, NULL, ": %s%s", row->asks, row->pods > 1 ? " each" : "");
    if (row->since_ms)
        canvas_put(canvas, NULL, ", for %s",
                   terminal_age(&arena, GREATER(now_ms - row->since_ms, 0)));
    canvas_end_line(canvas);
    canvas_paragraph(canvas, row->is_stuck ? NULL : COLOUR_FAINT, 2, message_lines, row->message);
}

static void put_waiting(struct canvas *canvas, const struct frame *frame, int most_lines)
{
    const struct overview *overview = frame->overview;
    size_t left = overview->waiting_pods;
    canvas_end_line(canvas);
    if (left == 0)
        canvas_put(canvas, NULL, "No pod is waiting for a node.");
    else
        canvas_put(canvas, COLOUR_HEADING, "WAITING: %zu pod%s, for %s GPU%s", left,
                   plural((int64_t)left), milli_as_cards(overview->waiting_milli).text,
                   overview->waiting_milli == 1000 ? "" : "s");
    canvas_end_line(canvas);

    int message_lines = LESSER(GREATER(most_lines / 8, 1), 4);
    FOR_EACH (row, overview->waiting) {
        if (row > overview->waiting.items && canvas->lines + 2 + message_lines > most_lines)
            break;
        put_waiter(canvas, row, frame->now_ms, message_lines);
        left -= row->pods;
    }
    if (left > 0) {
        canvas_put(canvas, COLOUR_FAINT, "and %zu more; `berth why` explains each", left);
        canvas_end_line(canvas);
    }
}

static void put_gaps(struct canvas *canvas, const struct frame *frame)
{
    SCOPED(arena_free) struct arena arena = {0};
    if (frame->problem.kind)
        canvas_paragraph(canvas, COLOUR_ALARM, 0, 3,
                         arena_printf(&arena, "Not up to date: %s", frame->problem.message));
    FOR_EACH (line, frame->unread)
        canvas_paragraph(canvas, use_colour(USE_STRANDED), 0, 2,
                         arena_printf(&arena, "Note: %s", *line));
}

void frame_draw(struct canvas *canvas, const struct frame *frame, int most_lines)
{
    const struct overview *overview = frame->overview;
    put_gaps(canvas, frame);
    put_headline(canvas, overview);
    if (overview->totals.cards > 0)
        put_uses(canvas, &overview->totals);
    if (overview->teams.count > 0)
        put_teams(canvas, overview, (size_t)GREATER(most_lines / 10, 2));

    SCOPED(canvas_free) struct canvas waiting = {.screen = canvas->screen};
    put_waiting(&waiting, frame, most_lines / 3);
    if (frame->nodes.count > 0) {
        canvas_end_line(canvas);
        node_table_put(canvas, &frame->nodes,
                       GREATER(most_lines - canvas->lines - waiting.lines, 3));
    }
    canvas_append(canvas, &waiting);
}

void frame_write_json(struct json_writer *json, const struct frame *frame)
{
    json_begin_object(json, NULL);
    overview_write_summary(json, frame->overview);
    json_begin_array(json, "nodes");
    FOR_EACH (node, frame->nodes)
        overview_write_node(json, *node);
    json_end_array(json);
    overview_write_waiting(json, frame->overview, TEAM_BY_NAME);
    overview_write_gaps(json, frame->problem, &frame->unread);
    json_end_object(json);
}
