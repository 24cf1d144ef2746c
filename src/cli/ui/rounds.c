#include "cli/ui/rounds.h"

#include "cli/checkup.h"
#include "cli/doctor_json.h"

enum {
    DELAY_MS = 100, /* so that the page has its map first */
    RESTS = 10,
    LOGS_LIFE_MS = 60 * 1000,
};

struct rounds {
    struct tracker *tracker;
    const struct text_list *log_directories;
    struct part findings;

    struct timer *timer;
    bool is_prompted;
    uint64_t changes;
    struct pace pace;

    struct logs logs;
    int64_t logs_since_ms;
    struct log_fetch *fetch;
};

void rounds_drop_logs(struct rounds *rounds)
{
    if (rounds->fetch)
        log_fetch_cancel(MOVE(rounds->fetch));
    logs_free(&rounds->logs);
    rounds->logs_since_ms = clock_steady_ms();
}

static void publish(struct rounds *rounds, const struct snapshot *snapshot, struct report *report)
{
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_VEC struct text_list unread = {0};
    report_finish(report, snapshot->all_namespaces ? NULL : snapshot->ns);
    snapshot_describe_unread(snapshot, &arena, &unread);
    FOR_EACH (line, report->unread)
        VEC_PUSH(unread, *line);

    struct buffer out = {0};
    doctor_write_json(&(struct json_writer){.out = &out}, report, &unread);
    part_publish(&rounds->findings, &out);
}

static void on_logs(void *context)
{
    struct rounds *rounds = context;
    rounds->fetch = NULL;
    rounds->changes = 0; /* which no tracker has, so the rules run again */
}

/* Returns whether it is to be done again at once, with logs that were at hand. */
static bool examine(struct rounds *rounds, struct snapshot *snapshot)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(snapshot->cluster);
    SCOPED(inquiry_free) struct inquiry inquiry = checkup_inquiry(snapshot);
    SCOPED(report_free) struct report report = {0};
    doctor_run(&inquiry, snapshot->seen, &rounds->logs, &report);

    bool lacks_logs = !logs_are_settled(&rounds->logs);
    if (lacks_logs)
        rounds->fetch = log_fetch_start(&rounds->logs, rounds->log_directories, snapshot->client,
                                        on_logs, rounds);
    if (!lacks_logs || (rounds->fetch && rounds->findings.version == 0))
        publish(rounds, snapshot, &report);
    return lacks_logs && !rounds->fetch;
}

static void run(void *context)
{
    struct rounds *rounds = context;
    timer_stop(rounds->timer);
    rounds->is_prompted = false;
    pace_begin(&rounds->pace);

    /* Logs that have just come are used, however long they took. */
    if (rounds->changes != 0 && clock_steady_ms() - rounds->logs_since_ms > LOGS_LIFE_MS)
        rounds_drop_logs(rounds);
    rounds->changes = tracker_changes(rounds->tracker).all;
    while (examine(rounds, tracker_read(rounds->tracker)))
        continue;
    pace_end(&rounds->pace, RESTS);
}

struct rounds *rounds_new(struct loop *loop, struct tracker *tracker,
                          const struct text_list *log_directories)
{
    struct rounds *rounds = NEW(struct rounds);
    *rounds = (struct rounds){tracker, log_directories, .timer = timer_new(loop, run, rounds),
                              .logs_since_ms = clock_steady_ms()};
    return rounds;
}

void rounds_free(struct rounds *rounds)
{
    rounds_drop_logs(rounds);
    timer_free(rounds->timer);
    buffer_free(&rounds->findings.json);
    free(rounds);
}

void rounds_prompt(struct rounds *rounds)
{
    bool has_cause = rounds->changes != tracker_changes(rounds->tracker).all ||
                     tracker_has_aged(rounds->tracker, &rounds->pace);
    if (has_cause && !rounds->is_prompted && !rounds->fetch && pace_is_due(&rounds->pace)) {
        rounds->is_prompted = true;
        timer_start(rounds->timer, DELAY_MS);
    }
}

void rounds_ensure(struct rounds *rounds)
{
    if (rounds->findings.version == 0)
        run(rounds);
}

const struct part *rounds_findings(const struct rounds *rounds)
{
    return &rounds->findings;
}
