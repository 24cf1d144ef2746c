/* A twin answers with the findings, as a JSON object; or else with a list of the logs that the
 * rules want first, and then another twin is started once those are in. */
#include "cli/ui/rounds.h"

#include "cli/checkup.h"
#include "cli/doctor_json.h"
#include "format/json.h"
#include "net/twin.h"

enum {
    RESTS = 10,
    LOGS_LIFE_MS = 60 * 1000,
};

static void write_findings(struct json_writer *json, struct snapshot *snapshot,
                           struct report *report)
{
    AUTO_VEC struct text_list unread = {0};
    report_finish(report, snapshot->all_namespaces ? NULL : snapshot->ns);
    checkup_list_unread(snapshot, report, &unread);
    doctor_write_json(json, report, &unread);
}

static void write_wanted_logs(struct json_writer *json, const struct logs *logs)
{
    json_begin_array(json, NULL);
    FOR_EACH (log, logs->all) {
        json_begin_object(json, NULL);
        json_string(json, "namespace", (*log)->ns);
        json_string(json, "pod", (*log)->pod);
        json_string(json, "container", (*log)->container);
        json_bool(json, "previous", (*log)->previous);
        json_end_object(json);
    }
    json_end_array(json);
}

static void examine(void *context, struct buffer *output)
{
    struct rounds *rounds = context;
    struct snapshot *snapshot = tracker_read(rounds->tracker);
    SCOPED(inquiry_free) struct inquiry inquiry = checkup_inquiry(snapshot);
    SCOPED(report_free) struct report report = {0};
    doctor_run(&inquiry, snapshot->seen, &rounds->logs, &report);

    struct json_writer json = {.out = output};
    if (logs_are_settled(&rounds->logs))
        write_findings(&json, snapshot, &report);
    else
        write_wanted_logs(&json, &rounds->logs);
}

/* Returns whether any is new. */
static bool ask_for_logs(struct logs *logs, const char *list)
{
    struct tree *wanted;
    if (json_parse(&logs->arena, list, &wanted, &(struct error){0}) < 0)
        return false;
    TREE_FOR_EACH (log, wanted) {
        struct record pod = {.ns = tree_text_at(log, "namespace"),
                             .name = tree_text_at(log, "pod")};
        pod.key = arena_printf(&logs->arena, "%s/%s", pod.ns, pod.name);
        logs_ask(logs, &pod, tree_text_at(log, "container"), tree_true_at(log, "previous"));
    }
    return !logs_are_settled(logs);
}

static void start_twin(void *context);

static void on_examined(void *context, const char *output)
{
    struct rounds *rounds = context;
    rounds->twin = NULL;
    if (output && *output == '[' && ask_for_logs(&rounds->logs, output)) {
        rounds->fetch = log_fetch_start(&rounds->logs, rounds->log_directories,
                                        tracker_peek(rounds->tracker)->client, start_twin, rounds);
        if (!rounds->fetch)
            start_twin(rounds);
        return;
    }

    pace_end(&rounds->pace, RESTS);
    if (!output || *output != '{') {
        error_format(&rounds->failure, "it was cut short; try `berth doctor`");
        return;
    }
    struct buffer findings = {0};
    buffer_puts(&findings, output);
    part_publish(&rounds->findings, &findings);
    rounds->failure = (struct error){0};
}

static void start_twin(void *context)
{
    struct rounds *rounds = context;
    rounds->fetch = NULL;
    rounds->changes = tracker_changes(rounds->tracker).all;
    twin_start(rounds->loop, (struct twin_request){examine, on_examined, rounds}, &rounds->twin,
               &rounds->failure);
}

void rounds_prompt(struct rounds *rounds)
{
    bool has_cause = rounds->changes != tracker_changes(rounds->tracker).all ||
                     tracker_has_aged(rounds->tracker, &rounds->pace);
    if (!has_cause || rounds->twin || rounds->fetch || !pace_is_due(&rounds->pace))
        return;
    if (clock_steady_ms() - rounds->logs_since_ms > LOGS_LIFE_MS) {
        logs_free(&rounds->logs);
        rounds->logs_since_ms = clock_steady_ms();
    }
    pace_begin(&rounds->pace);
    start_twin(rounds);
}

void rounds_interrupt(struct rounds *rounds)
{
    if (rounds->twin)
        twin_kill(MOVE(rounds->twin));
    if (rounds->fetch)
        log_fetch_cancel(MOVE(rounds->fetch));
    logs_free(&rounds->logs);
}

void rounds_free(struct rounds *rounds)
{
    rounds_interrupt(rounds);
    buffer_free(&rounds->findings.json);
}
