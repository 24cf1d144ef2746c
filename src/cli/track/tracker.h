/* A snapshot that is kept current, for the commands that stay: a cluster is watched, and files are
 * read again when they change. If that fails, the last good state stands. */
#pragma once

#include "cli/track/follower.h"
#include "cli/track/pace.h"

/* Why what is shown may be old. */
struct problem {
    const char *kind; /* "connection" or "files"; NULL if there is none */
    const char *message;
};

struct tracker_options {
    const struct snapshot *flags; /* with its depth and flags set, and never loaded */
    bool wants_fleets;
    loop_callback *on_replace; /* optional: the snapshot, with its client, is about to go */
    void *context;
};

struct tracker;

/* Borrows the loop and the flags. */
struct tracker *tracker_new(struct loop *loop, struct tracker_options options);
void tracker_free(struct tracker *tracker);
DEFINE_AUTO(struct tracker *, tracker_free);

/* The first loading, which runs the loop while it lists. */
int tracker_load(struct tracker *tracker, struct error *err);

/* Runs the loop until tracker_stop, SIGINT or SIGTERM. */
void tracker_run(struct tracker *tracker);
void tracker_stop(struct tracker *tracker);

struct changes tracker_changes(const struct tracker *tracker);

/* Whether work that was done at that pace is old enough that the time alone may have outdated it.
 * On files the time stands still. */
bool tracker_has_aged(const struct tracker *tracker, const struct pace *pace);

/* When an overview was last made. Zeroed, one is due. */
struct refresh {
    uint64_t changes;
    struct pace pace;
};

/* False unless the cluster has changed, or pods wait and it has aged; and while it rests from the
 * last. Otherwise make the overview, and call refresh_end. */
bool refresh_begin(struct refresh *refresh, const struct tracker *tracker, bool pods_wait);
void refresh_end(struct refresh *refresh);

/* Both last until the loop runs again. A peek costs nothing, and its records are not to be read;
 * it is NULL until the first loading is over. */
struct snapshot *tracker_read(struct tracker *tracker);
const struct snapshot *tracker_peek(const struct tracker *tracker);

int64_t tracker_now_ms(const struct tracker *tracker);
struct problem tracker_problem(const struct tracker *tracker, struct arena *arena);

/* Adds a line for each way in which kinds are unread, or are not being followed. */
void tracker_describe_unread(const struct tracker *tracker, struct arena *arena,
                             struct text_list *lines);

/* Adds the GPUFleets, which last until the loop runs again. */
void tracker_list_fleets(const struct tracker *tracker, struct arena *arena,
                         struct tree_list *fleets);
