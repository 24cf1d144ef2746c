#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "net/clock.h"

enum {
    QUIET_MS = 1000,
    REDRAW_MS = 100,
    NEW_LINE_MS = 5000,
};

struct progress progress_begin(void)
{
    return (struct progress){.next_ms = clock_steady_ms() + QUIET_MS};
}

struct progress progress_silent(void)
{
    return (struct progress){.next_ms = INT64_MAX};
}

void progress_count(struct progress *progress)
{
    progress->objects++;
    progress_tick(progress);
}

void progress_tick(struct progress *progress)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms < progress->next_ms)
        return;

    /* Until something has come, a credential plugin may be using the terminal. */
    progress->is_on_screen = isatty(STDERR_FILENO) && progress->objects > 0;
    progress->next_ms = now_ms + (progress->is_on_screen ? REDRAW_MS : NEW_LINE_MS);
    fprintf(stderr, "berth: loading: %zu object%s so far%c", progress->objects,
            plural((int64_t)progress->objects), progress->is_on_screen ? '\r' : '\n');
}

void progress_end(struct progress *progress)
{
    if (progress->is_on_screen)
        fprintf(stderr, "%60s\r", "");
    progress->is_on_screen = false;
}
