#include "explain/doctor/schedulers.h"

#include "explain/doctor/rule.h"
#include "explain/own.h"
#include "format/yaml_stream.h"

#define NAME_FLAG "--scheduler-name"

/* clang-format off */
static const struct {
    const char *image, *name;
} USUAL_NAMES[] = {
    {"vc-scheduler", "volcano"}, {"yunikorn:scheduler", "yunikorn"},
    {"yunikorn-scheduler", "yunikorn"}, {"kai-scheduler/scheduler", "kai-scheduler"},
    {"runai-scheduler", "runai-scheduler"}, {"koord-scheduler", "koord-scheduler"},
    {"berth", "berth"},
};
/* clang-format on */

struct candidate {
    const struct candidate *next;
    struct server server;
    struct texts names;
};

static bool is_scheduler(const struct tree *container)
{
    const char *image = text_or(tree_text_at(container, "image"), ""), *slash = strrchr(image, '/');
    bool runs_one = tree_lists(tree_get(container, "command"), "scheduler") ||
                    tree_lists(tree_get(container, "args"), "scheduler") ||
                    container_mentions(container, WORDS("kube-scheduler", NAME_FLAG)) ||
                    text_mentions(slash ? slash : image, "scheduler");
    return runs_one && !container_mentions(container, WORDS("descheduler", "operator", "controller",
                                                            "admission", "webhook", "binder",
                                                            "grouper", "airflow"));
}

static void add_profile_names(struct arena *arena, const struct record *config_map,
                              struct text_list *names)
{
    TREE_FOR_EACH (file, record_at(config_map, "data"))
        TREE_FOR_EACH (profile,
                       tree_get(yaml_parse_text(arena, text_or(file->text, "")), "profiles"))
            text_list_add_once(names,
                               text_or(tree_text_at(profile, "schedulerName"), DEFAULT_SCHEDULER));
}

static struct texts find_names(struct doctor *doctor, const struct server *server)
{
    AUTO_VEC struct text_list names = {0};
    TREE_FOR_EACH (container, tree_get(server->spec, "containers"))
        container_list_flag(doctor->arena, container, NAME_FLAG, &names);
    if (names.count == 0 && server->is_own)
        VEC_PUSH(names, OWN_SCHEDULER_NAME);
    TREE_FOR_EACH (volume, tree_get(server->spec, "volumes"))
        add_profile_names(doctor->arena,
                          records_find(doctor->records, KIND_CONFIG_MAP, server->workload->ns,
                                       tree_text_at(volume, "configMap.name")),
                          &names);
    for (size_t i = 0; i < COUNT_OF(USUAL_NAMES) && names.count == 0; i++)
        if (text_mentions(tree_text_at(server->container, "image"), USUAL_NAMES[i].image))
            VEC_PUSH(names, USUAL_NAMES[i].name);
    if (names.count == 0 && server->workload->kind == KIND_POD)
        VEC_PUSH(names, DEFAULT_SCHEDULER);

    struct texts result;
    SPAN_COPY(doctor->arena, result, names);
    return result;
}

static void find_pod(const struct doctor *doctor, struct server *server)
{
    AUTO_VEC struct record_list pods = {0};
    if (server->workload->kind == KIND_POD)
        VEC_PUSH(pods, server->workload);
    owner_list_pods(doctor->records, server->workload, &pods);
    FOR_EACH (record, pods) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (pod && !pod->finished && !server->ready) {
            server->pod = *record;
            server->ready = pod->ready;
        }
    }
    if (pods.count == 0)
        server->ready = tree_int_at(record_tree(server->workload), "status.readyReplicas", 0) > 0;
}

static void consider(struct doctor *doctor, const struct record *workload,
                     const struct candidate **list)
{
    const struct tree *pod =
        workload->kind == KIND_POD ? record_tree(workload) : record_at(workload, "spec.template");
    struct server server = {workload, tree_get(pod, "spec"),
                            .is_own = own_part_of(pod) == OWN_SCHEDULER};
    TREE_FOR_EACH (container, tree_get(server.spec, "containers"))
        if (!server.container && is_scheduler(container))
            server.container = container;
    if (!server.container && server.is_own)
        server.container = tree_first(tree_get(server.spec, "containers"));
    if (!server.container)
        return;
    find_pod(doctor, &server);
    struct candidate *candidate = ARENA_NEW(doctor->arena, struct candidate);
    *candidate = (struct candidate){*list, server, find_names(doctor, &server)};
    *list = candidate;
}

static const struct candidate *list_candidates(struct doctor *doctor)
{
    const struct candidate *list = map_get(&doctor->memos, "schedulers");
    if (list)
        return list->next;
    FOR_EACH (record, doctor->records->of[KIND_POD])
        if (text_starts_with(text_or((*record)->owner, ""), "Node/"))
            consider(doctor, *record, &list);
    static const enum kind kinds[] = {KIND_DEPLOYMENT, KIND_STATEFUL_SET, KIND_DAEMON_SET};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        FOR_EACH (record, doctor->records->of[kinds[i]])
            consider(doctor, *record, &list);

    struct candidate *head = ARENA_NEW(doctor->arena, struct candidate);
    head->next = list;
    map_put(&doctor->memos, "schedulers", head);
    return list;
}

/* Nobody gives another program one of these names. */
static bool is_usual(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(USUAL_NAMES); i++)
        if (text_equal(name, USUAL_NAMES[i].name))
            return true;
    return text_equal(name, DEFAULT_SCHEDULER);
}

const struct server *schedulers_find(struct doctor *doctor, const char *name)
{
    struct server *best = ARENA_NEW(doctor->arena, struct server);
    int best_rank = 0;
    for (const struct candidate *each = list_candidates(doctor); each; each = each->next) {
        bool is_unnamed = each->names.count == 0 && !is_usual(name);
        bool is_named =
            texts_contain(each->names, name) ||
            (each->names.count == 0 && text_mentions(each->server.workload->name, name));
        int rank = is_named ? 3 + each->server.ready : is_unnamed ? 1 + each->server.ready : 0;
        if (rank > best_rank) {
            *best = each->server;
            best->is_guess = !is_named;
            best_rank = rank;
        }
    }
    return best;
}

void schedulers_list_names(struct doctor *doctor, struct text_list *names)
{
    VEC_PUSH(*names, DEFAULT_SCHEDULER);
    for (const struct candidate *each = list_candidates(doctor); each; each = each->next)
        FOR_EACH (name, each->names)
            text_list_add_once(names, *name);
    SORT(*names, text_compare_indirect);
}

int64_t schedulers_newest_bound_ms(struct doctor *doctor, symbol name)
{
    const char *key = doctor_text(doctor, "newest bound by %s", name->text);
    int64_t *newest_ms = map_get(&doctor->memos, key);
    if (!newest_ms) {
        newest_ms = ARENA_NEW(doctor->arena, int64_t);
        map_put(&doctor->memos, key, newest_ms);
        MAP_FOR_EACH (const struct pod, pod, &doctor->cluster->objects[KIND_POD])
            if (pod->node_name && pod->scheduler_name == name &&
                !symbol_is(pod->owner_kind, "Node"))
                *newest_ms = GREATER(*newest_ms, pod->meta.created_ms);
    }
    return *newest_ms;
}
