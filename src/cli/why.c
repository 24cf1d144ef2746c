#include <stdio.h>

#include "cli/cli.h"
#include "cli/snapshot.h"
#include "cli/terminal.h"
#include "engine/engine.h"
#include "explain/message.h"
#include "model/intake/workload.h"

enum {
    MOST_NODES_SHOWN = 10
};

struct subject {
    const char *kind, *name; /* NULL for every pod */
};

struct inquiry {
    const struct cluster *cluster;
    struct engine *engine;
    struct preemption_terms terms;
    struct json_writer *json; /* NULL for text */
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
                         "statefulset, daemonset or job, not \"%s\"",
                         text);
    if (parts.count == 3)
        snapshot->ns = parts.items[1];
    *ret = (struct subject){kind, parts.items[parts.count - 1]};
    return 0;
}

static bool is_about(struct subject subject, const struct pod *pod)
{
    if (!subject.kind)
        return true;
    return text_equal(subject.kind, "Pod") ? text_equal(pod->meta.name, subject.name)
                                           : workload_owns(subject.kind, subject.name, pod);
}

static bool has_any_pod(const struct snapshot *snapshot, struct subject subject)
{
    MAP_FOR_EACH (const struct pod, pod, &snapshot->cluster->objects[KIND_POD])
        if (snapshot_covers(snapshot, pod) && is_about(subject, pod))
            return true;
    return false;
}

static void write_verdict(struct json_writer *json, const struct pod *pod,
                          const struct hosts *feasible, const char *message)
{
    json_begin_object(json, NULL);
    json_string(json, "namespace", pod->meta.ns->text);
    json_string(json, "name", pod->meta.name);
    json_begin_array(json, "feasibleNodes");
    FOR_EACH (host, *feasible)
        json_string(json, NULL, (*host)->name->text);
    json_end_array(json);
    json_string(json, "message", message);
    json_begin_array(json, "fixes");
    json_end_array(json);
    json_end_object(json);
}

static void print_feasible(const struct pod *pod, const struct hosts *feasible, size_t nodes)
{
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < LESSER(feasible->count, MOST_NODES_SHOWN); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", feasible->items[i]->name->text);
    terminal_line("%s fits on %zu of %zu node%s: %s%s", pod->meta.key, feasible->count, nodes,
                  plural(nodes), names.bytes, feasible->count > MOST_NODES_SHOWN ? ", ..." : "");
}

static void print_blockers(const struct inquiry *inquiry, const struct pod *pod)
{
    size_t nodes = inquiry->cluster->nodes.count, shown = LESSER(nodes, MOST_NODES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const struct host *host = inquiry->cluster->nodes.items[i];
        AUTO_VEC struct refusals refusals = {0};
        SCOPED(buffer_free) struct buffer text = {0};
        engine_inspect(inquiry->engine, pod, host, &refusals);
        message_put_refusals(&text, inquiry->cluster, pod, &refusals);
        terminal_line("    %s: %s", host->name->text, buffer_text(&text));
    }
    if (shown < nodes)
        terminal_line("    and %zu more node%s", nodes - shown, plural(nodes - shown));
}

/* True if the pod fits somewhere. */
static bool judge(const struct inquiry *inquiry, const struct pod *pod)
{
    const struct decision *decision = engine_decide(inquiry->engine, pod, &inquiry->terms);
    const struct hosts *feasible = engine_feasible(inquiry->engine);
    bool fits = feasible->count > 0;
    SCOPED(buffer_free) struct buffer message = {0};
    if (!fits)
        message_put_decision(&message, inquiry->cluster, pod, decision);

    if (inquiry->json) {
        write_verdict(inquiry->json, pod, feasible, buffer_text(&message));
    } else if (fits) {
        print_feasible(pod, feasible, inquiry->cluster->nodes.count);
    } else {
        terminal_line("%s fits on no node:", pod->meta.key);
        terminal_line("  %s", message.bytes);
        if (!decision->diagnosis.objection.reason)
            print_blockers(inquiry, pod);
    }
    return fits;
}

static int report(const struct snapshot *snapshot, struct subject subject,
                  struct engine_settings settings)
{
    AUTO(engine_free) struct engine *engine = engine_new(snapshot->cluster, settings);
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out, .indented = true};
    struct inquiry inquiry = {snapshot->cluster,
                              engine,
                              {snapshot->now_ms, &(struct map){0}},
                              snapshot->output == OUTPUT_JSON ? &json : NULL};

    AUTO_VEC struct pod_list pods = {0};
    snapshot_list_pending(snapshot, &pods);
    size_t judged = 0, fitting = 0;
    json_begin_object(&json, NULL);
    json_begin_array(&json, "pods");
    FOR_EACH (pod, pods) {
        if (is_about(subject, *pod)) {
            judged++;
            fitting += judge(&inquiry, *pod);
        }
    }
    json_end_array(&json);
    json_end_object(&json);

    if (inquiry.json)
        puts(out.bytes);
    else if (judged == 0 && subject.kind)
        terminal_line("%s %s is not waiting for a node.", subject.kind, subject.name);
    else if (judged == 0)
        puts("No pod is waiting for a node.");
    return fitting == judged ? EXIT_ALL_WELL : EXIT_FINDINGS;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free) struct snapshot snapshot = {0};
    struct policy_options policy;
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &snapshot)},
        {.more = policy_flags(arena, &policy)},
        {0},
    };
    struct subject subject;
    if (flags_parse(invocation, flags, 2, err) < 0 ||
        parse_subject(invocation, &snapshot, &subject, err) < 0 ||
        snapshot_load(&snapshot, arena, err) < 0)
        return -1;
    if (subject.kind && !has_any_pod(&snapshot, subject))
        return error_set(
            err, "found no pod %s %s%s%s",
            text_equal(subject.kind, "Pod") ? "named" : arena_printf(arena, "of %s", subject.kind),
            subject.name, snapshot.ns ? " in namespace " : "", snapshot.ns ? snapshot.ns : "");
    return report(&snapshot, subject, policy_settings(arena, &policy, "berth"));
}

const struct command COMMAND_WHY = {
    .name = "why",
    .operands = " [KIND/NAME]",
    .summary = "Say which nodes each unbound pod fits, or why it fits none",
    .description =
        "Judges each unbound pod alone against the bound ones, and writes nothing. KIND/NAME\n"
        "narrows that to a pod or a workload's pods. Exits with 1 if any fits nowhere.",
    .example = "berth why deployment/trainer -n research",
    .run = run,
};
