#include "cli/top/watch.h"

#include <stdio.h>

#include "cli/terminal.h"

#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

enum {
    TICK_MS = 500
};

struct watcher {
    const struct top_view *view;
    struct tracker *tracker;
    struct timer *ticker;

    struct overview overview;
    int64_t now_ms; /* of that */
    struct refresh refresh;

    struct buffer occasion; /* all else that the last frame depended on */
    struct buffer shown;
    struct screen screen;
};

static void watcher_free(struct watcher *watcher)
{
    if (watcher->ticker)
        timer_free(watcher->ticker);
    overview_free(&watcher->overview);
    buffer_free(&watcher->occasion);
    buffer_free(&watcher->shown);
}

/* Returns whether it did. */
static bool survey_if_due(struct watcher *watcher)
{
    if (!refresh_begin(&watcher->refresh, watcher->tracker, watcher->overview.waiting_pods > 0))
        return false;
    overview_free(&watcher->overview);
    watcher->overview = top_view_survey(watcher->view, tracker_read(watcher->tracker));
    refresh_end(&watcher->refresh);
    watcher->now_ms = tracker_now_ms(watcher->tracker);
    return true;
}

/* Takes `text` if it is new. */
static bool replace_if_new(struct buffer *kept, struct buffer *text)
{
    if (text_equal(kept->bytes, text->bytes))
        return false;
    struct buffer old = *kept;
    *kept = *text;
    *text = old;
    return true;
}

static void paint(const char *text, int rows)
{
    fputs(CURSOR_HOME, stdout);
    for (int row = 1; *text && (rows == 0 || row < rows); row++) {
        int length = (int)strcspn(text, "\n") + 1;
        printf(ERASE_LINE "%.*s", length, text);
        text += length;
    }
    fputs(ERASE_BELOW, stdout);
}

static void show(struct watcher *watcher, bool is_surveyed)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct text_list unread = {0};
    tracker_describe_unread(watcher->tracker, &arena, &unread);
    struct frame frame = {&watcher->overview, .now_ms = watcher->now_ms,
                          .problem = tracker_problem(watcher->tracker, &arena), .unread = unread};
    struct screen screen = screen_measure();
    bool is_resized =
        screen.columns != watcher->screen.columns || screen.rows != watcher->screen.rows;
    watcher->screen = screen;

    SCOPED(buffer_free) struct buffer occasion = {0}, text = {0};
    buffer_printf(&occasion, "%s\n%s", frame.problem.message,
                  text_list_join(&arena, &unread, SIZE_MAX));
    if (!replace_if_new(&watcher->occasion, &occasion) && !is_surveyed && !is_resized)
        return;

    bool is_first = !watcher->shown.bytes, is_json = watcher->view->is_json;
    top_view_render(watcher->view, frame, screen, &text);
    bool is_new = replace_if_new(&watcher->shown, &text);
    if (terminal_is_smart() && !is_json && (is_new || is_resized))
        paint(buffer_text(&watcher->shown), screen.rows);
    else if (is_new)
        printf("%s%s", is_first || is_json ? "" : "\n", buffer_text(&watcher->shown));
    if (fflush(stdout) != 0 || ferror(stdout))
        tracker_stop(watcher->tracker);
}

static void on_tick(void *context)
{
    struct watcher *watcher = context;
    show(watcher, survey_if_due(watcher));
    timer_start(watcher->ticker, TICK_MS);
}

int top_watch(const struct top_view *view, const struct snapshot *flags, struct error *err)
{
    setvbuf(stdout, NULL, _IOFBF, 0); /* so that a frame does not appear line by line */
    AUTO(loop_free) struct loop *loop = loop_new();
    AUTO(tracker_free)
    struct tracker *tracker = tracker_new(loop, (struct tracker_options){.flags = flags});
    SCOPED(watcher_free) struct watcher watcher = {view, .tracker = tracker};
    if (tracker_load(tracker, err) < 0)
        return -1;
    survey_if_due(&watcher);
    if (top_view_check(view, &watcher.overview, err) < 0)
        return -1;

    watcher.ticker = timer_new(loop, on_tick, &watcher);
    on_tick(&watcher);
    tracker_run(tracker);
    return 0;
}
