#include "explain/doctor/clue.h"

#include <inttypes.h>

#include "explain/doctor/rule.h"

enum {
    LONGEST_LINE = 320,
    LEAD_IN = 120, /* kept before the words, in a line that is cut */
};

struct source {
    const char *name, *text;
};

struct sources {
    struct source *items;
    size_t count, capacity;
};

const struct tree *clue_stuck_container(const struct record *pod)
{
    TREE_FOR_EACH (status, record_at(pod, "status.initContainerStatuses"))
        if (tree_int_at(status, "state.terminated.exitCode", 1) != 0 &&
            !tree_true_at(status, "ready"))
            return status;
    TREE_FOR_EACH (status, record_at(pod, "status.containerStatuses"))
        if (!tree_true_at(status, "ready"))
            return status;
    return NULL;
}

static bool is_init(const struct tree *status)
{
    return text_equal(status->parent->key, "initContainerStatuses");
}

const struct tree *clue_stuck_spec(const struct record *pod)
{
    const struct tree *status = clue_stuck_container(pod);
    if (!status)
        return NULL;
    return tree_find(record_at(pod, is_init(status) ? "spec.initContainers" : "spec.containers"),
                     "name", tree_text_at(status, "name"));
}

int64_t clue_restarts(const struct record *pod)
{
    return tree_int_at(clue_stuck_container(pod), "restartCount", 0);
}

/* "Pod/ns/x: init container y is in CrashLoopBackOff after 23 restarts". */
static const char *describe_state(struct doctor *doctor, const struct record *pod)
{
    const struct tree *status = clue_stuck_container(pod);
    if (!status)
        return doctor_text(doctor, "%s is %s", pod->ref,
                           text_or(record_text(pod, "status.phase"), "Pending"));

    const char *reason = text_or(tree_text_at(status, "state.waiting.reason"),
                                 tree_text_at(status, "state.terminated.reason"));
    const char *state =
        reason ? doctor_text(doctor, "is in %s", reason)
               : doctor_text(
                     doctor, "has run for %s without %s",
                     inquiry_age(doctor->inquiry, tree_time_at(status, "state.running.startedAt")),
                     is_init(status) ? "ending" : "becoming ready");
    if (text_mentions(reason, "image"))
        state = doctor_text(doctor, "%s for %s", state,
                            text_or(tree_text_at(clue_stuck_spec(pod), "image"), "its image"));
    if (tree_is_at(status, "lastState.terminated.reason", "OOMKilled"))
        state = doctor_text(doctor, "%s, last OOMKilled,", state);
    int64_t restarts = clue_restarts(pod);
    return doctor_text(
        doctor, "%s: %scontainer %s %s%s", pod->ref, is_init(status) ? "init " : "",
        text_or(tree_text_at(status, "name"), ""), state,
        restarts ? doctor_text(doctor, " after %" PRId64 " restart%s", restarts, plural(restarts))
                 : "");
}

static void add_source(struct sources *sources, const char *name, const char *text)
{
    if (text && *text)
        VEC_PUSH(*sources, (struct source){name, text});
}

static bool has_run(const struct tree *status)
{
    return tree_at(status, "state.running") || tree_at(status, "state.terminated") ||
           tree_int_at(status, "restartCount", 0) > 0;
}

static void note_unread(struct doctor *doctor, const struct record *pod, const struct log *log)
{
    if (log->settled)
        text_list_add_once(&doctor->report->unread,
                           doctor_text(doctor, "the log of %s, container %s: %s", pod->ref,
                                       log->container, log->failure));
}

static void add_logs(struct doctor *doctor, struct sources *sources, const struct record *pod,
                     const struct tree *status, const char *container)
{
    const struct log *log = logs_ask(doctor->logs, pod, container, false);
    const struct log *before = tree_int_at(status, "restartCount", 0) > 0
                                   ? logs_ask(doctor->logs, pod, container, true)
                                   : log;
    add_source(sources, doctor_text(doctor, "log of %s", container), log->text);
    if (before != log)
        add_source(sources, doctor_text(doctor, "previous log of %s", container), before->text);
    if (!log->text && !before->text)
        note_unread(doctor, pod, log);
}

static void add_container(struct doctor *doctor, struct sources *sources, const struct record *pod,
                          const struct tree *status)
{
    const char *name = text_or(tree_text_at(status, "name"), "");
    const char *source = doctor_text(doctor, "status of %s", name);
    add_source(sources, source, tree_text_at(status, "state.terminated.message"));
    if (!tree_true_at(status, "ready"))
        add_source(sources, source, tree_text_at(status, "lastState.terminated.message"));
    if (!tree_is_at(status, "state.waiting.reason", "CrashLoopBackOff"))
        add_source(sources, source, tree_text_at(status, "state.waiting.message"));
    if (has_run(status) && !tree_is_at(status, "lastState.terminated.reason", "StartError"))
        add_logs(doctor, sources, pod, status, name);
}

/* An event about the sandbox is history once a container has run. */
static void add_events(struct doctor *doctor, struct sources *sources, const struct record *pod,
                       const struct tree *stuck)
{
    bool has_sandbox = stuck && (has_run(stuck) || stuck != tree_first(stuck->parent));
    const struct record_list *events = records_events(doctor->records, pod->ref);
    for (size_t i = events->count; i-- > 0;) {
        const struct record *event = events->items[i];
        const char *reason = text_or(record_text(event, "reason"), "");
        if (tree_is_at(record_tree(event), "type", "Warning") && !text_equal(reason, "BackOff") &&
            !(has_sandbox && text_mentions_any(reason, WORDS("sandbox", "FailedMount"))))
            add_source(sources, doctor_text(doctor, "event %s", reason), event_message(event));
    }
}

const char *clue_read_logs(struct doctor *doctor, const struct record *pod, const char *container)
{
    AUTO_VEC struct sources sources = {0};
    add_logs(doctor, &sources, pod,
             tree_find(record_at(pod, "status.containerStatuses"), "name", container), container);
    const char *text = "";
    FOR_EACH (source, sources)
        text = doctor_text(doctor, "%s\n%s", source->text, text);
    return text;
}

static void gather(struct doctor *doctor, struct sources *sources, const struct record *pod)
{
    const struct tree *stuck = clue_stuck_container(pod);
    const struct tree *statuses = record_at(pod, "status.containerStatuses");
    if (stuck)
        add_container(doctor, sources, pod, stuck);
    TREE_FOR_EACH (status, stuck ? NULL : statuses)
        add_container(doctor, sources, pod, status);
    if (stuck || !statuses)
        add_events(doctor, sources, pod, stuck);
}

const char *clue_clip(struct arena *arena, const char *text, const char *position)
{
    const char *start = position;
    while (start > text && start[-1] != '\n')
        start--;
    size_t length = strcspn(start, "\r\n");
    bool cuts_start = length > LONGEST_LINE && position - start > LEAD_IN;
    if (cuts_start)
        for (start = position - LEAD_IN; (*start & 0xc0) == 0x80;)
            start++;

    const char *line =
        arena_strndup(arena, start, LESSER(strcspn(start, "\r\n"), (size_t)LONGEST_LINE * 2));
    length = text_cut_length(line, LONGEST_LINE);
    bool cuts_end = line[length];
    while (length > 0 && line[length - 1] == ' ')
        length--;
    return arena_printf(arena, "%s%.*s%s", cuts_start ? "..." : "", (int)length, line,
                        cuts_end ? "..." : "");
}

static const char *find_last(const char *text, const char *words)
{
    const char *last = NULL;
    for (const char *at = text; (at = strcasestr(at, words)); at++)
        last = at;
    return last;
}

bool clue_find(struct doctor *doctor, const struct record *pod, const struct symptom *symptoms,
               struct clue *ret)
{
    AUTO_VEC struct sources sources = {0};
    gather(doctor, &sources, pod);
    for (const struct symptom *symptom = symptoms; symptom->words; symptom++) {
        FOR_EACH (source, sources) {
            const char *at = find_last(source->text, symptom->words);
            if (at) {
                *ret = (struct clue){symptom, pod, source->name,
                                     clue_clip(doctor->arena, source->text, at)};
                return true;
            }
        }
    }
    return false;
}

void clue_advise(struct doctor *doctor, struct finding *finding, const struct record *pod,
                 const char *advice)
{
    const struct tree *status = clue_stuck_container(pod);
    if (text_mentions(tree_text_at(status, "state.waiting.reason"), "image")) {
        finding_advise(finding, "Correct the image, or let the node pull it.");
        return;
    }
    if (tree_is_at(status, "lastState.terminated.reason", "OOMKilled")) {
        finding_advise(finding, "Raise the container's memory limit.");
        return;
    }

    const char *container = tree_text_at(status, "name");
    const char *command =
        kubectl_on(doctor->inquiry, !status || has_run(status) ? "logs" : "describe", pod->ref);
    if (container && has_run(status))
        command = doctor_text(doctor, "%s -c %s", command, shell_quote(doctor->arena, container));
    finding_advise(finding, "%s", advice);
    finding_command(finding, command);
}

void clue_cite(struct doctor *doctor, struct finding *finding, const struct record *pod,
               const struct clue *clue)
{
    static const struct symptom trouble[] = {
        {.words = "fatal"},   {.words = "panic"},    {.words = "error"},
        {.words = "fail"},    {.words = "unable"},   {.words = "not "},
        {.words = "waiting"}, {.words = "back-off"}, {0}};
    struct clue any;
    finding_cite(finding, "%s", describe_state(doctor, pod));
    if (!clue && clue_find(doctor, pod, trouble, &any))
        clue = &any;
    if (clue)
        finding_cite(finding, "%s: %s", clue->source, clue->line);
}
