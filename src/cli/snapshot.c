#include "cli/snapshot.h"

#include "cli/load_files.h"
#include "cli/load_live.h"
#include "cli/terminal.h"
#include "net/clock.h"

const struct flag *snapshot_flags(struct arena *arena, struct snapshot *snapshot)
{
    const struct flag flags[] = {
        {"filename", 'f', "FILE|DIR|-", "YAML or JSON to read in place of a cluster; repeatable.",
         .list = &snapshot->files},
        {"live", 0, NULL, "Lay the files over the live cluster. Nothing is written to it.",
         .truth = &snapshot->live},
        {"recursive", 'R', NULL, "Has no effect: a directory is always read to any depth.",
         .truth = &snapshot->recursive},
        {.more = connection_flags(arena, &snapshot->connection)},
        {"namespace", 'n', "NAME", "Take only the unbound pods of this namespace.",
         .text = &snapshot->ns},
        {"all-namespaces", 'A', NULL, "Take those of every namespace, as is the default.",
         .truth = &snapshot->all_namespaces},
        {"output", 'o', "text|json", "Text for people (the default), or JSON for programs.",
         .choice = &snapshot->output},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

static int load_cluster(struct snapshot *snapshot, struct arena *arena, struct intake *intake,
                        struct error *err)
{
    struct kube_config config;
    if (kube_config_load(arena, snapshot->connection.kubeconfig, snapshot->connection.context,
                         &config, err) < 0)
        return snapshot->live ? -1 : error_set(err, "%s; to read files, give -f", err->message);

    if (!intake->default_namespace)
        intake->default_namespace = config.ns;
    return load_live(intake, &config, snapshot->files.count > 0, err);
}

int snapshot_load(struct snapshot *snapshot, struct arena *arena, struct error *err)
{
    snapshot->cluster = cluster_new();

    /* A draft with no namespace goes where `kubectl apply` would put it. */
    SCOPED(intake_free)
    struct intake intake = {.cluster = snapshot->cluster, .default_namespace = snapshot->ns};
    bool live = snapshot->live || snapshot->files.count == 0;
    if (live && load_cluster(snapshot, arena, &intake, err) < 0)
        return -1;
    FOR_EACH (path, snapshot->files)
        if (load_files(&intake, arena, *path, err) < 0)
            return -1;
    if (intake_finish(&intake, err) < 0)
        return -1;

    if (!live && snapshot->cluster->nodes.count == 0)
        return error_set(err,
                         "the input has no nodes; add those from `kubectl get nodes -o yaml`, or "
                         "give --live to use the cluster's");
    if (!live && snapshot->cluster->objects[KIND_NAMESPACE].count == 0)
        cluster_set_state(snapshot->cluster, KIND_NAMESPACE, STATE_OMITTED);
    if (!live && (snapshot->connection.kubeconfig || snapshot->connection.context))
        intake_note(&intake, "with -f no cluster is contacted; add --live for that");
    FOR_EACH (note, intake.notes)
        terminal_complain("note: ", *note);
    snapshot->now_ms = live ? clock_wall_ms() : intake.newest_ms;
    return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
    VEC_FREE(snapshot->files);
    if (snapshot->cluster)
        cluster_free(snapshot->cluster);
}

bool snapshot_covers(const struct snapshot *snapshot, const struct pod *pod)
{
    return !snapshot->ns || snapshot->all_namespaces || symbol_is(pod->meta.ns, snapshot->ns);
}

static int compare_urgency(const void *a, const void *b)
{
    return pod_compare_urgency(*(const struct pod *const *)a, *(const struct pod *const *)b);
}

void snapshot_list_pending(const struct snapshot *snapshot, struct pod_list *pods)
{
    MAP_FOR_EACH (const struct pod, pod, &snapshot->cluster->objects[KIND_POD])
        if (pod_is_pending(pod) && snapshot_covers(snapshot, pod))
            VEC_PUSH(*pods, pod);
    SORT(*pods, compare_urgency);
}
