#include "cli/track/tracker.h"

#include "base/log.h"
#include "explain/overview/upgrades.h"
#include "kube/mirror.h"

enum {
    LOOK_MS = 250, /* at the files */
    LOOK_RESTS = 50,
    RELOAD_RESTS = 2,
    REFRESH_RESTS = 4,
    AGED_MS = 30 * 1000,
};

struct tracker {
    struct loop *loop;
    struct tracker_options options;
    struct snapshot *snapshot;
    struct follower *follower; /* of a live cluster, as is the next */
    struct mirror *fleets;
    struct changes changes;
    bool is_stopped;

    struct timer *looker;
    uint64_t loaded_print, seen_print; /* of the files */
    bool needs_reload;
    struct pace reloading;
    struct error failure; /* of the last reload; empty if it went well */
};

static uint64_t fingerprint(const struct tracker *tracker)
{
    uint64_t print = 0;
    FOR_EACH (path, tracker->options.flags->files)
        print = files_fingerprint(*path, print);
    return print;
}

/* Files are read only once they are the same at two looks, and so not while they are written. */
static void look_at_files(void *context)
{
    struct tracker *tracker = context;
    struct pace looking;
    pace_begin(&looking);
    uint64_t print = fingerprint(tracker);
    pace_end(&looking, LOOK_RESTS);

    if (print == tracker->seen_print && print != tracker->loaded_print &&
        pace_is_due(&tracker->reloading)) {
        tracker->needs_reload = true;
        loop_stop(tracker->loop);
    } else {
        timer_start(tracker->looker, GREATER(looking.due_ms - clock_steady_ms(), LOOK_MS));
    }
    tracker->seen_print = print;
}

struct tracker *tracker_new(struct loop *loop, struct tracker_options options)
{
    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT); /* it tells its troubles in what it shows */
    struct tracker *tracker = NEW(struct tracker);
    *tracker = (struct tracker){loop, options, .looker = timer_new(loop, look_at_files, tracker)};
    return tracker;
}

static void discard(struct snapshot *snapshot)
{
    snapshot_free(snapshot);
    free(snapshot);
}

static void let_go(struct tracker *tracker)
{
    if (tracker->follower)
        follower_free(MOVE(tracker->follower));
    mirror_free(MOVE(tracker->fleets));
    if (tracker->snapshot)
        discard(MOVE(tracker->snapshot));
}

void tracker_free(struct tracker *tracker)
{
    let_go(tracker);
    timer_free(tracker->looker);
    free(tracker);
}

static void count_change(void *context)
{
    struct tracker *tracker = context;
    tracker->changes.all++;
    tracker->changes.major++;
}

static void follow(struct tracker *tracker)
{
    static const struct tree_mask metadata[] = {{"name", NULL}, {0}};
    static const struct tree_mask fleet[] = {{"metadata", metadata}, {"status", NULL}, {0}};
    tracker->follower = follower_start(tracker->snapshot, &tracker->changes);
    if (tracker->options.wants_fleets)
        tracker->fleets =
            mirror_start(tracker->snapshot->client,
                         (struct mirror_options){GPU_FLEET_GROUP, "v1alpha1", "gpufleets",
                                                 .mask = fleet, .on_change = count_change,
                                                 .context = tracker, .may_be_absent = true});
}

static int load(struct tracker *tracker, struct error *err)
{
    struct snapshot *fresh = NEW(struct snapshot);
    *fresh = *tracker->options.flags;
    fresh->lent_loop = tracker->loop;
    fresh->is_quiet = tracker->snapshot;
    fresh->files = (struct text_list){0};
    FOR_EACH (path, tracker->options.flags->files)
        VEC_PUSH(fresh->files, *path);

    tracker->loaded_print = tracker->seen_print = fingerprint(tracker);
    if (snapshot_load(fresh, err) < 0) {
        discard(fresh);
        return -1;
    }
    if (tracker->snapshot && tracker->options.on_replace)
        tracker->options.on_replace(tracker->options.context);
    let_go(tracker);
    tracker->snapshot = fresh;
    if (fresh->client)
        follow(tracker);
    count_change(tracker);
    return 0;
}

void tracker_stop(struct tracker *tracker)
{
    tracker->is_stopped = true;
    loop_stop(tracker->loop);
}

static void on_signal(void *tracker)
{
    tracker_stop(tracker);
}

int tracker_load(struct tracker *tracker, struct error *err)
{
    if (load(tracker, err) < 0)
        return -1;
    loop_on_termination(tracker->loop, on_signal, tracker);
    return 0;
}

static bool can_reload(const struct tracker *tracker)
{
    FOR_EACH (path, tracker->options.flags->files)
        if (!files_are_lasting(*path))
            return false;
    return tracker->options.flags->files.count > 0;
}

/* Listing runs the loop, so a reload is done between runs and not from a callback. */
void tracker_run(struct tracker *tracker)
{
    bool reloads = can_reload(tracker);
    while (!tracker->is_stopped) {
        if (reloads)
            timer_start(tracker->looker, LOOK_MS);
        loop_run(tracker->loop);
        if (!tracker->needs_reload || tracker->is_stopped)
            continue;

        struct error err;
        tracker->needs_reload = false;
        pace_begin(&tracker->reloading);
        tracker->failure = load(tracker, &err) < 0 ? err : (struct error){0};
        pace_end(&tracker->reloading, RELOAD_RESTS);
    }
}

struct changes tracker_changes(const struct tracker *tracker)
{
    return tracker->changes;
}

bool tracker_has_aged(const struct tracker *tracker, const struct pace *pace)
{
    return tracker->follower && clock_steady_ms() - pace->began_ms >= AGED_MS;
}

bool refresh_begin(struct refresh *refresh, const struct tracker *tracker, bool pods_wait)
{
    bool has_cause = refresh->changes != tracker->changes.major ||
                     (pods_wait && tracker_has_aged(tracker, &refresh->pace));
    if (!has_cause || !pace_is_due(&refresh->pace))
        return false;
    refresh->changes = tracker->changes.major;
    pace_begin(&refresh->pace);
    return true;
}

void refresh_end(struct refresh *refresh)
{
    pace_end(&refresh->pace, REFRESH_RESTS);
}

struct snapshot *tracker_read(struct tracker *tracker)
{
    if (tracker->follower)
        follower_settle(tracker->follower);
    return tracker->snapshot;
}

const struct snapshot *tracker_peek(const struct tracker *tracker)
{
    return tracker->snapshot;
}

int64_t tracker_now_ms(const struct tracker *tracker)
{
    return tracker->follower ? clock_wall_ms() : tracker->snapshot->now_ms;
}

struct problem tracker_problem(const struct tracker *tracker, struct arena *arena)
{
    const char *loss = tracker->follower ? follower_loss(tracker->follower, arena) : NULL;
    if (loss)
        return (struct problem){"connection", loss};
    return (struct problem){*tracker->failure.message ? "files" : NULL, tracker->failure.message};
}

void tracker_describe_unread(const struct tracker *tracker, struct arena *arena,
                             struct text_list *lines)
{
    /* Files need not have every kind, and a follower tells of failures while they last. */
    const struct snapshot *snapshot = tracker->snapshot;
    bool wanted[KIND_API_COUNT];
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        wanted[kind] = KINDS[kind].need <= snapshot->depth &&
                       snapshot->seen[kind] != (tracker->follower ? STATE_FAILING : STATE_OMITTED);
    snapshot_describe_unread_of(snapshot, arena, wanted, lines);
    if (tracker->follower)
        follower_describe_gaps(tracker->follower, arena, lines);

    const char *failure = tracker->fleets ? mirror_failure(tracker->fleets) : NULL;
    if (failure && !text_equal(failure, MIRROR_LOADING) && !follower_loss(tracker->follower, arena))
        VEC_PUSH(*lines, failure);
}

void tracker_list_fleets(const struct tracker *tracker, struct arena *arena,
                         struct tree_list *fleets)
{
    struct trees live = tracker->fleets ? mirror_list(tracker->fleets, arena) : (struct trees){0};
    FOR_EACH (fleet, live)
        VEC_PUSH(*fleets, *fleet);
    FOR_EACH (fleet, tracker->snapshot->fleets)
        VEC_PUSH(*fleets, *fleet);
}
