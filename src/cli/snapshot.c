#include "cli/snapshot.h"

#include <stdio.h>

#include "cli/dump_header.h"
#include "cli/terminal.h"
#include "explain/kubectl.h"
#include "net/clock.h"

#ifdef __SANITIZE_ADDRESS__
#define CHECKS_LEAKS true
#else
#define CHECKS_LEAKS false
#endif

const struct flag *snapshot_flags(struct arena *arena, struct snapshot *snapshot, bool has_output)
{
    const struct flag flags[] = {
        {"filename", 'f', "FILE|DIR|-", "YAML or JSON to read in place of a cluster; repeatable.",
         .list = &snapshot->files},
        {"live", 0, NULL, "Lay the files over the live cluster. Nothing is written to it.",
         .truth = &snapshot->live},
        {"recursive", 'R', NULL, "Has no effect: a directory is always read to any depth.",
         .truth = &snapshot->recursive},
        {.more = connection_flags(arena, &snapshot->connection)},
        {"namespace", 'n', "NAME",
         "Report only on this namespace; and read it, if all may not be read.",
         .text = &snapshot->ns},
        {"all-namespaces", 'A', NULL, "Report on every namespace, as is the default.",
         .truth = &snapshot->all_namespaces},
        {"timings", 0, NULL, "Say on standard error how long loading took, and the peak of memory.",
         .truth = &snapshot->timings},
        has_output ? (struct flag){"output", 'o', "text|json",
                                   "Text for people (the default), or JSON for programs.",
                                   .choice = &snapshot->output}
                   : (struct flag){0},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

static int load_cluster(struct snapshot *snapshot, struct progress *progress, struct error *err)
{
    if (kube_config_load(&snapshot->arena, snapshot->connection.kubeconfig,
                         snapshot->connection.context, &snapshot->config, err) < 0)
        return snapshot->live ? -1 : error_set(err, "%s; to read files, give -f", err->message);

    /* A draft with no namespace goes where `kubectl apply` would put it. */
    snapshot->intake.default_namespace = text_or(snapshot->ns, snapshot->config.ns);
    snapshot->seen_namespace = text_or(snapshot->intake.default_namespace, "default");
    snapshot->own_loop = snapshot->lent_loop ? NULL : loop_new();
    snapshot->client = kube_client_new(
        snapshot->lent_loop ? snapshot->lent_loop : snapshot->own_loop, &snapshot->config);
    snapshot->server = snapshot->config.shown_server;
    snapshot->depth = GREATER(snapshot->depth, snapshot->files.count > 0 ? NEEDED_FOR_DRAFTS : 0);
    return load_live(&snapshot->intake, progress,
                     (struct live_order){snapshot->client, snapshot->depth,
                                         snapshot->seen_namespace, snapshot->seen, snapshot->places,
                                         &snapshot->arena},
                     err);
}

static int load_all(struct snapshot *snapshot, struct error *err)
{
    SCOPED(progress_end)
    struct progress progress = snapshot->is_quiet ? progress_silent() : progress_begin();
    if ((snapshot->live || snapshot->files.count == 0) &&
        load_cluster(snapshot, &progress, err) < 0)
        return -1;
    FOR_EACH (path, snapshot->files)
        if (load_files(&snapshot->intake, &progress, &snapshot->arena, *path, &snapshot->fleets,
                       err) < 0)
            return -1;
    return intake_finish(&snapshot->intake, err);
}

/* Only a dump says what it lacks. Of other files, a kind with no object may have been left out. */
static int take_stock_of_files(struct snapshot *snapshot, struct error *err)
{
    snapshot->now_ms = snapshot->intake.newest_ms;
    if (snapshot->connection.kubeconfig || snapshot->connection.context)
        intake_note(&snapshot->intake, "with -f no cluster is contacted; add --live for that");
    if (snapshot->intake.dump_header)
        return dump_header_read(snapshot, snapshot->intake.dump_header, err);

    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (snapshot->cluster->objects[kind].count + snapshot->records.of[kind].count == 0)
            snapshot->seen[kind] = STATE_OMITTED;
    if (snapshot->cluster->nodes.count == 0 && !snapshot->may_lack_nodes)
        return error_set(err,
                         "the input has no nodes; add those from `kubectl get nodes -o yaml`, or "
                         "give --live to use the cluster's");
    return 0;
}

/* A pasted command must reach the cluster that was examined. */
static const char *kubectl_prefix(struct snapshot *snapshot)
{
    struct arena *arena = &snapshot->arena;
    const char *command = "kubectl", *config = snapshot->connection.kubeconfig,
               *context = snapshot->connection.context;
    if (snapshot->client && config)
        command = arena_printf(arena, "%s --kubeconfig %s", command, shell_quote(arena, config));
    if (snapshot->client && context)
        command = arena_printf(arena, "%s --context %s", command, shell_quote(arena, context));
    return command;
}

void snapshot_apply_seen(struct snapshot *snapshot)
{
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++) {
        enum kind_state state = snapshot->seen[kind];
        bool counts_as_whole =
            state == STATE_PARTIAL || (state == STATE_OMITTED && kind != KIND_NAMESPACE);
        cluster_set_state(snapshot->cluster, kind, counts_as_whole ? STATE_READY : state);
    }
    if (snapshot->intake.has_older_devices)
        cluster_set_state(snapshot->cluster, KIND_DEVICE_CLAIM, STATE_ABSENT);
}

int snapshot_load(struct snapshot *snapshot, struct error *err)
{
    int64_t started_ms = clock_steady_ms();
    snapshot->cluster = cluster_new();
    snapshot->intake = (struct intake){
        .cluster = snapshot->cluster,
        .records = snapshot->depth >= NEEDED_FOR_WHY ? &snapshot->records : NULL,
        .finds_rollouts = snapshot->depth < NEEDED_FOR_WHY || snapshot->plays_rollouts,
        .default_namespace = snapshot->ns,
    };
    if (load_all(snapshot, err) < 0)
        return -1;
    records_finish(&snapshot->records);
    snapshot->now_ms = clock_wall_ms();
    if (!snapshot->client && take_stock_of_files(snapshot, err) < 0)
        return -1;

    snapshot_apply_seen(snapshot);
    snapshot->kubectl = kubectl_prefix(snapshot);
    if (snapshot->is_quiet)
        return 0;

    AUTO_VEC struct text_list notes = {0};
    FOR_EACH (note, snapshot->intake.notes)
        VEC_PUSH(notes, *note);
    if (snapshot->depth <= NEEDED_FOR_WHY) /* the other commands have this in their reports */
        snapshot_list_unread(snapshot, &notes);
    FOR_EACH (note, notes)
        terminal_complain("note: ", *note);
    if (snapshot->timings)
        terminal_complain("", arena_printf(&snapshot->arena, "loaded in %.3f s",
                                           (double)(clock_steady_ms() - started_ms) / 1000));
    return 0;
}

/* getrusage would count the memory of the program that started this one. */
static void tell_peak_memory(struct arena *arena)
{
    static const char field[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return;
    for (char line[256]; fgets(line, sizeof(line), status);)
        if (text_starts_with(line, field))
            terminal_complain("", arena_printf(arena, "%.1f MiB resident at the peak",
                                               strtod(line + strlen(field), NULL) / 1024));
    fclose(status);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot->timings && !snapshot->lent_loop) /* or else it is one of many */
        tell_peak_memory(&snapshot->arena);
    if (snapshot->client)
        kube_client_free(snapshot->client);
    if (snapshot->own_loop)
        loop_free(snapshot->own_loop);
    VEC_FREE(snapshot->files);
    VEC_FREE(snapshot->fleets);
    intake_free(&snapshot->intake);
    if (snapshot->cluster && (CHECKS_LEAKS || snapshot->lent_loop)) { /* an exit is far quicker */
        records_free(&snapshot->records);
        cluster_free(snapshot->cluster);
    }
    arena_free(&snapshot->arena);
}

static const char *list_kinds(const struct snapshot *snapshot, struct arena *arena,
                              const bool wanted[KIND_API_COUNT], enum kind_state state)
{
    AUTO_VEC struct text_list names = {0};
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++)
        if (wanted[kind] && snapshot->seen[kind] == state)
            text_list_add_once(&names,
                               KINDS[kind].only_name ? kind_label(kind) : KINDS[kind].resource);
    return names.count > 0 ? text_list_join(arena, &names, KIND_API_COUNT) : NULL;
}

void snapshot_describe_unread_of(const struct snapshot *snapshot, struct arena *arena,
                                 const bool wanted[KIND_API_COUNT], struct text_list *lines)
{
    const char *kinds;
    if ((kinds = list_kinds(snapshot, arena, wanted, STATE_PARTIAL)))
        VEC_PUSH(*lines, arena_printf(arena, "only in the namespace %s could berth list %s%s",
                                      text_or(snapshot->seen_namespace, "default"), kinds,
                                      snapshot->seen[KIND_POD] == STATE_PARTIAL
                                          ? "; what other namespaces' pods hold is not counted"
                                          : ""));
    if ((kinds = list_kinds(snapshot, arena, wanted, STATE_FORBIDDEN)))
        VEC_PUSH(*lines, arena_printf(arena, "berth may not list %s", kinds));
    if (snapshot->depth <= NEEDED_FOR_WHY)
        return;
    if ((kinds = list_kinds(snapshot, arena, wanted, STATE_FAILING)))
        VEC_PUSH(*lines, arena_printf(arena, "the API server failed to list %s", kinds));
    if ((kinds = list_kinds(snapshot, arena, wanted, STATE_OMITTED)))
        VEC_PUSH(*lines,
                 arena_printf(arena, "the input has no %s; `berth dump` saves all that is needed",
                              kinds));
}

void snapshot_list_unread(struct snapshot *snapshot, struct text_list *lines)
{
    bool wanted[KIND_API_COUNT];
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        bool is_everywhere = kind == KIND_POD || kind == KIND_DEPLOYMENT ||
                             kind == KIND_REPLICA_SET || kind == KIND_DAEMON_SET;
        wanted[kind] = KINDS[kind].need <= snapshot->depth &&
                       (snapshot->seen[kind] != STATE_OMITTED || is_everywhere);
    }
    snapshot_list_unread_of(snapshot, wanted, lines);
}

void snapshot_list_unread_of(struct snapshot *snapshot, const bool wanted[KIND_API_COUNT],
                             struct text_list *lines)
{
    snapshot_describe_unread_of(snapshot, &snapshot->arena, wanted, lines);
}

bool snapshot_covers(const struct snapshot *snapshot, const char *ns)
{
    return !snapshot->ns || snapshot->all_namespaces || text_equal(ns, snapshot->ns);
}

static int compare_urgency(const void *a, const void *b)
{
    return pod_compare_urgency(*(const struct pod *const *)a, *(const struct pod *const *)b);
}

void snapshot_list_pending(const struct snapshot *snapshot, struct pod_list *pods)
{
    MAP_FOR_EACH (const struct pod, pod, &snapshot->cluster->objects[KIND_POD])
        if (pod_is_pending(pod) && snapshot_covers(snapshot, pod->meta.ns->text))
            VEC_PUSH(*pods, pod);
    SORT(*pods, compare_urgency);
}

struct inquiry snapshot_inquiry(struct snapshot *snapshot, struct engine_settings settings)
{
    struct engine *engine = engine_new(snapshot->cluster, settings);
    engine_set_time(engine, snapshot->now_ms);
    packer_recall(engine_packer(engine), (struct pod_list){0});
    return (struct inquiry){snapshot->cluster, &snapshot->records, engine, snapshot->now_ms,
                            .kubectl = snapshot->kubectl};
}
