#include <stdio.h>

#include "cli/cli.h"
#include "cli/hearing.h"
#include "cli/terminal.h"
#include "cli/why_output.h"
#include "explain/shortfall.h"
#include "model/intake/workload.h"

struct subject {
    const char *kind, *name; /* NULL for every pod */
};

/* The pods that get one answer. */
struct likeness {
    const struct details *details; /* NULL until the first is answered */
    size_t pods;
};

/* In any of kubectl's spellings: Deployment, deploy, deployments.apps. */
static const char *resolve_kind(const char *word)
{
    static const char *const names[][3] = {
        {"Pod", "pods", "po"},
        {"Deployment", "deployments", "deploy"},
        {"ReplicaSet", "replicasets", "rs"},
        {"StatefulSet", "statefulsets", "sts"},
        {"DaemonSet", "daemonsets", "ds"},
        {"Job", "jobs", "job"},
        {"PodGroup", "podgroups", "pg"},
    };
    size_t length = strcspn(word, ".");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t j = 0; j < COUNT_OF(names[i]); j++)
            if (strlen(names[i][j]) == length && strncasecmp(word, names[i][j], length) == 0)
                return names[i][0];
    return NULL;
}

/* NAME, KIND/NAME, KIND NAME or KIND/NAMESPACE/NAME. */
static int parse_subject(struct invocation *invocation, struct snapshot *snapshot,
                         struct subject *ret, struct error *err)
{
    const struct text_list *operands = &invocation->operands;
    *ret = (struct subject){0};
    if (operands->count == 0)
        return 0;

    const char *text = operands->count == 1 ? operands->items[0]
                                            : arena_printf(&invocation->arena, "%s/%s",
                                                           operands->items[0], operands->items[1]);
    struct texts parts = text_split(&invocation->arena, text, '/');
    const char *kind = parts.count == 1  ? "Pod"
                       : parts.count > 1 ? resolve_kind(parts.items[0])
                                         : NULL;
    if (!kind || parts.count > 3 || text_ends_with(text, "/"))
        return error_set(err,
                         "expected KIND/NAME, where KIND is pod, deployment, replicaset, "
                         "statefulset, daemonset, job or podgroup, not \"%s\"",
                         text);
    if (parts.count == 3)
        snapshot->ns = parts.items[1];
    *ret = (struct subject){kind, parts.items[parts.count - 1]};
    return 0;
}

static bool is_about(const struct snapshot *snapshot, struct subject subject, const struct pod *pod)
{
    if (!snapshot_covers(snapshot, pod->meta.ns->text))
        return false;
    if (text_equal(subject.kind, "PodGroup"))
        return text_equal(records_of(&snapshot->records, &pod->meta)->gang, subject.name);
    if (text_equal(subject.kind, "Pod"))
        return text_equal(pod->meta.name, subject.name);
    return !subject.kind || workload_owns(subject.kind, subject.name, pod);
}

/* The objects of that kind and name, in any namespace that is covered. */
static void find_subjects(const struct snapshot *snapshot, struct subject subject,
                          struct record_list *found)
{
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        FOR_EACH (record, snapshot->records.of[kind])
            if (text_equal(KINDS[kind].name, subject.kind) &&
                text_equal((*record)->name, subject.name) &&
                snapshot_covers(snapshot, (*record)->ns))
                VEC_PUSH(*found, *record);
}

static int check_exists(const struct snapshot *snapshot, struct subject subject,
                        const struct record_list *found, struct error *err)
{
    if (!subject.kind || found->count > 0)
        return 0;
    MAP_FOR_EACH (const struct pod, pod, &snapshot->cluster->objects[KIND_POD])
        if (is_about(snapshot, subject, pod))
            return 0;

    AUTO_VEC struct text_list names = {0};
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        FOR_EACH (record, snapshot->records.of[kind])
            if (text_equal(KINDS[kind].name, subject.kind) &&
                snapshot_covers(snapshot, (*record)->ns))
                VEC_PUSH(names, (*record)->name);
    const char *meant = text_nearest(subject.name, names.items, names.count);
    bool is_pod = text_equal(subject.kind, "Pod");
    return error_set(err, "found no pod %s%s %s%s%s%s%s%s", is_pod ? "named" : "of ",
                     is_pod ? "" : subject.kind, subject.name, snapshot->ns ? " in namespace " : "",
                     text_or(snapshot->ns, ""), meant ? "; did you mean " : "", text_or(meant, ""),
                     meant ? "?" : "");
}

/* Why a workload lacks pods, or a pod that has a node is going nowhere; NULL if neither is so. */
static const char *find_holdup(struct inquiry *inquiry, const struct record *record)
{
    struct shortfall shortfall;
    const struct tree *tree = record_tree(record);
    if (shortfall_of(inquiry, record, &shortfall) &&
        (shortfall.complaint ||
         records_children(inquiry->records, shortfall.maker->ref)->count == 0))
        return inquiry_text(inquiry, "its pods are not being made%s%s",
                            shortfall.complaint ? ": " : "", text_or(shortfall.complaint, ""));
    if (record->kind == KIND_JOB && tree_true_at(tree, "spec.suspend"))
        return "it is suspended, and makes no pods";
    if (record->kind == KIND_DAEMON_SET && tree_is_at(tree, "status.desiredNumberScheduled", "0"))
        return "its selector and tolerations leave it no node to run on";
    if (record->kind == KIND_POD && tree_is_at(tree, "status.phase", "Failed") &&
        tree_at(tree, "status.message"))
        return inquiry_text(inquiry, "it has failed: %s",
                            text_or(tree_text_at(tree, "status.message"), ""));
    return NULL;
}

/* Returns how many there are. */
static size_t report_holdups(struct inquiry *inquiry, const struct record_list *subjects,
                             struct json_writer *json)
{
    size_t count = 0;
    FOR_EACH (record, *subjects) {
        const char *holdup = find_holdup(inquiry, *record);
        count += holdup != NULL;
        if (holdup && json) {
            json_begin_object(json, NULL);
            json_string(json, "object", (*record)->ref);
            json_string(json, "message", holdup);
            json_end_object(json);
        } else if (holdup) {
            terminal_paragraph("", inquiry_text(inquiry, "%s: %s", (*record)->ref, holdup));
            terminal_line("  `berth doctor` looks for the cause.");
        }
    }
    return count;
}

/* Returns how many are stuck. Text has one answer for all that are alike. */
static size_t report_pods(struct inquiry *inquiry, const struct pod_list *pods,
                          struct json_writer *json)
{
    SCOPED(map_free) struct map likenesses = {0};
    FOR_EACH (pod, *pods) {
        const char *key = why_likeness(inquiry, *pod);
        if (!map_get(&likenesses, key))
            map_put(&likenesses, key, ARENA_NEW(&inquiry->arena, struct likeness));
        ((struct likeness *)map_get(&likenesses, key))->pods++;
    }

    size_t stuck = 0;
    bool was_long = false;
    FOR_EACH (pod, *pods) {
        struct likeness *likeness = map_get(&likenesses, why_likeness(inquiry, *pod));
        if (likeness->details && !json)
            continue;
        SCOPED(answer_free) struct answer answer = why_answer(inquiry, *pod, likeness->details);
        bool is_stuck = answer.feasible.count == 0 || answer.details->gang;
        likeness->details = answer.details;
        stuck += is_stuck;
        if (!json && pod != pods->items && (is_stuck || was_long))
            putchar('\n');
        was_long = is_stuck;
        if (json)
            why_write_json(json, &answer);
        else
            why_print_text(inquiry, &answer, likeness->pods - 1);
    }
    return stuck;
}

static size_t report_json(struct inquiry *inquiry, const struct pod_list *pods,
                          const struct record_list *subjects)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "pods");
    size_t stuck = report_pods(inquiry, pods, &json);
    json_end_array(&json);
    json_begin_array(&json, "holdups");
    stuck += report_holdups(inquiry, subjects, &json);
    json_end_array(&json);
    json_end_object(&json);
    puts(out.bytes);
    return stuck;
}

static size_t report_text(struct inquiry *inquiry, const struct pod_list *pods,
                          const struct record_list *subjects, struct subject subject)
{
    size_t stuck = report_pods(inquiry, pods, NULL);
    stuck += report_holdups(inquiry, subjects, NULL);
    if (pods->count + stuck == 0 && subject.kind)
        terminal_line("%s %s is not waiting for a node.", subject.kind, subject.name);
    else if (pods->count + stuck == 0)
        puts("No pod is waiting for a node.");
    return stuck;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free) struct snapshot snapshot = {.depth = NEEDED_FOR_WHY};
    struct hearing_options options;
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &snapshot, true)},
        {.more = hearing_flags(arena, &options)},
        {0},
    };
    struct subject subject;
    if (flags_parse(invocation, flags, 2, err) < 0 ||
        parse_subject(invocation, &snapshot, &subject, err) < 0 ||
        snapshot_load(&snapshot, err) < 0)
        return -1;
    AUTO_VEC struct record_list subjects = {0};
    find_subjects(&snapshot, subject, &subjects);
    if (check_exists(&snapshot, subject, &subjects, err) < 0)
        return -1;

    AUTO_VEC struct pod_list pending = {0}, pods = {0};
    snapshot_list_pending(&snapshot, &pending);
    FOR_EACH (pod, pending)
        if (is_about(&snapshot, subject, *pod))
            VEC_PUSH(pods, *pod);

    SCOPED(hearing_close) struct hearing hearing = hearing_open(&snapshot, &options);
    size_t stuck = snapshot.output == OUTPUT_JSON
                       ? report_json(&hearing.inquiry, &pods, &subjects)
                       : report_text(&hearing.inquiry, &pods, &subjects, subject);
    if (hearing.inquiry.fix_searches > MOST_FIX_SEARCHES)
        terminal_complain(
            "note: ",
            arena_printf(
                arena,
                "only the first %d kinds of pod have blockers and fixes; name a pod to see its own",
                MOST_FIX_SEARCHES));
    return stuck > 0 ? EXIT_FINDINGS : EXIT_ALL_WELL;
}

const struct command COMMAND_WHY = {
    .name = "why",
    .operands = " [KIND/NAME]",
    .summary = "Say what keeps a pod off each node, and what would make it fit",
    .description =
        "Judges each unbound pod alone against the bound ones, and tries the smallest changes\n"
        "that could help. It applies none. KIND/NAME narrows that to a pod, or to the pods of a\n"
        "workload or a PodGroup. Exits with 1 if any is stuck.",
    .example = "berth why deployment/trainer -n research",
    .run = run,
};
