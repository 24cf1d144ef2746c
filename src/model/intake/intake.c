#include "model/intake/intake.h"

#include <ctype.h>

#include "format/items.h"
#include "format/json_writer.h"
#include "model/intake/admission.h"
#include "model/intake/revision.h"
#include "model/intake/workload.h"

void intake_free(struct intake *intake)
{
    VEC_FREE(intake->notes);
    VEC_FREE(intake->drafts);
    VEC_FREE(intake->rollouts);
    map_free(&intake->deployments);
    arena_free(&intake->arena);
}

void intake_note(struct intake *intake, const char *format, ...)
{
    enum {
        MOST_NOTES = 20
    };
    SCOPED(buffer_free) struct buffer note = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&note, format, arguments);
    va_end(arguments);

    if (text_list_contains(&intake->notes, note.bytes))
        return;
    if (intake->notes.count < MOST_NOTES)
        VEC_PUSH(intake->notes, arena_strdup(&intake->arena, note.bytes));
    else if (intake->notes.count == MOST_NOTES)
        VEC_PUSH(intake->notes, "further notes are left out");
}

/* "Kind key", or as much of that as the tree has. */
static void put_title(struct buffer *out, const struct tree *tree)
{
    enum kind kind;
    buffer_puts(out, tree_text_at(tree, "kind"));
    if (tree_text_at(tree, "metadata.name")) {
        buffer_putc(out, ' ');
        object_put_key(out, !kind_of(tree, &kind) || KINDS[kind].namespaced, tree);
    }
}

int intake_fail(const struct draft *draft, const char *path, struct fault fault, struct error *err)
{
    SCOPED(buffer_free) struct buffer title = {0};
    put_title(&title, draft->tree);
    return error_set(err, "%s:%u: %s: %s%s", draft->source, fault.line, title.bytes, path,
                     fault.text);
}

static void note_repeat(struct intake *intake, const struct object *object)
{
    const struct object *known = cluster_get(intake->cluster, object->kind, object->key);
    if (known && !*known->version && !*object->version)
        intake_note(intake, "%s %s is given twice; the later stands", KINDS[object->kind].name,
                    object->key);
}

static void keep_record(struct intake *intake, const struct tree *tree)
{
    enum kind kind;
    if (intake->records && kind_identify(tree, &kind))
        records_add(intake->records, kind, tree);
}

int intake_put_derived(struct intake *intake, const struct draft *draft, const char *path,
                       enum kind kind, const struct tree *tree, struct error *err)
{
    AUTO(object_release)
    const struct object *object = object_decode(&intake->cluster->catalog, kind, tree);
    if (object->fault.soundness != SOUND)
        return intake_fail(draft, path, object->fault, err);
    note_repeat(intake, object);
    cluster_put(intake->cluster, object);
    if (intake->records)
        records_add(intake->records, kind, tree);
    return 0;
}

static void note_time(struct intake *intake, const struct tree *tree, const char *path)
{
    int64_t time_ms = tree_time_at(tree, path);
    intake->newest_ms = GREATER(intake->newest_ms, time_ms);
}

static void note_times(struct intake *intake, const struct tree *tree)
{
    const char *const *paths =
        WORDS("metadata.creationTimestamp", "status.startTime", "lastTimestamp", "eventTime",
              "series.lastObservedTime", "spec.renewTime");
    for (; *paths; paths++)
        note_time(intake, tree, *paths);
    TREE_FOR_EACH (condition, tree_at(tree, "status.conditions")) {
        note_time(intake, condition, "lastTransitionTime");
        note_time(intake, condition, "lastHeartbeatTime");
    }
}

/* What an API server has accepted stays in, flaws and all, as it would in a live cluster. */
static int put_as_it_is(struct intake *intake, enum kind kind, const struct tree *tree,
                        const char *source, struct error *err)
{
    AUTO(object_release)
    const struct object *object = object_decode(&intake->cluster->catalog, kind, tree);
    struct fault fault = object->fault;
    if (fault.soundness != SOUND) {
        SCOPED(buffer_free) struct buffer title = {0};
        put_title(&title, tree);
        if (source && (fault.soundness == MALFORMED || !object_was_stored(tree)))
            return error_set(err, "line %u: %s: %s", fault.line, title.bytes, fault.text);
        intake_note(intake, "%s: %s", title.bytes, fault.text);
    }
    note_repeat(intake, object);
    if (*object->name)
        cluster_offer(intake->cluster, object);
    keep_record(intake, tree);
    return 0;
}

/* A copy that outlasts the call, with the name and namespace that it would be created under. */
static struct tree *complete_name(struct intake *intake, const struct tree *tree)
{
    struct arena *arena = &intake->arena;
    struct tree *copy = tree_copy(arena, tree);
    struct tree *metadata = (struct tree *)tree_get(copy, "metadata");
    if (!metadata || metadata->type != TREE_MAP)
        return copy;

    const char *stem = tree_text_at(metadata, "generateName");
    if (stem && !tree_get(metadata, "name"))
        tree_set_text(arena, metadata, "name",
                      arena_printf(arena, "%s%zu", stem, intake->generated_names++));
    if (intake->default_namespace && !tree_get(metadata, "namespace"))
        tree_set_text(arena, metadata, "namespace", intake->default_namespace);
    return copy;
}

static void keep_draft(struct intake *intake, const struct tree *tree, const char *source)
{
    VEC_PUSH(intake->drafts, (struct draft){complete_name(intake, tree), source});
}

static bool needs_admission(enum kind kind, const struct tree *tree)
{
    if (object_was_stored(tree))
        return false;
    if (kind == KIND_POD)
        return !tree_at(tree, "spec.nodeName") || tree_at(tree, "spec.priorityClassName") ||
               tree_at(tree, "spec.runtimeClassName");
    return kind == KIND_CLAIM;
}

/* Unknown kinds are passed over, so a misspelt one would vanish without this. */
static int check_kind(const struct tree *tree, struct error *err)
{
    static const char *const kinds[] = {"Pod",        "Node", "Deployment", "StatefulSet",
                                        "ReplicaSet", "Job",  "ConfigMap"};
    const char *kind = tree_text_at(tree, "kind"), *version = tree_text_at(tree, "apiVersion");
    const char *meant = text_nearest(kind, kinds, COUNT_OF(kinds));
    bool is_built_in = kind_in_group(version, "") || kind_in_group(version, "apps") ||
                       kind_in_group(version, "batch") || kind_in_group(version, "extensions");
    for (const char *c = kind; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            return error_set(err, "line %u: kind: \"%.80s\" has a character that no kind can have",
                             tree_get(tree, "kind")->line, kind);
    if (!meant || !is_built_in || kind_identify(tree, &(enum kind){0}))
        return 0;
    if (text_equal(meant, kind))
        return error_set(err, "line %u: apiVersion: there is no %s in \"%.80s\"",
                         tree_get(tree, "apiVersion")->line, kind, version);
    return error_set(err, "line %u: kind: no such kind as \"%s\"; did you mean %s?",
                     tree_get(tree, "kind")->line, kind, meant);
}

struct nested {
    struct intake *intake;
    const char *source;
};

static bool holds_containers(const struct tree *tree)
{
    TREE_FOR_EACH (child, tree)
        if ((text_equal(child->key, "containers") && child->type == TREE_LIST) ||
            holds_containers(child))
            return true;
    return false;
}

/* An unknown kind is passed over, but not in silence where that would pass for an all-clear. */
static int pass_over(struct intake *intake, const struct tree *tree, const char *source,
                     struct error *err)
{
    const char *kind = tree_text_at(tree, "kind"), *message = tree_text_at(tree, "message");
    SCOPED(buffer_free) struct buffer title = {0};
    put_title(&title, tree);
    if (text_equal(kind, "Status"))
        intake_note(intake, "%s holds an answer of the API server in place of objects: %s", source,
                    message ? message : "");
    else if (text_equal(kind, "Table"))
        intake_note(intake, "%s holds a Table, which has too little of each object", source);
    else if (workload_is_draft(tree) && holds_containers(tree_get(tree, "spec")))
        intake_note(intake, "%s is not expanded into pods", title.bytes);
    return check_kind(tree, err);
}

static int take_nested(void *context, const struct tree *item, struct error *err)
{
    const struct nested *nested = context;
    return intake_add(nested->intake, item, nested->source, err);
}

/* A list inside a list, as `jq -s` makes. */
static int add_nested_list(struct intake *intake, const struct tree *tree, const char *source,
                           struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(item_list_free) struct item_list list = {0};
    struct item_sink sink = {take_nested, .context = &(struct nested){intake, source}};
    item_list_begin(&list, tree);
    TREE_FOR_EACH (item, tree_get(tree, "items"))
        if (item_list_add(&list, &sink, tree_copy(&arena, item), &arena, err) < 0)
            return -1;
    return item_list_end(&list, &sink, tree, err);
}

static int add_known(struct intake *intake, enum kind kind, const struct tree *tree,
                     const char *source, struct error *err)
{
    if (needs_admission(kind, tree)) {
        keep_draft(intake, tree, source);
        return 0;
    }
    if (intake->default_namespace && KINDS[kind].namespaced && !tree_at(tree, "metadata.namespace"))
        tree = complete_name(intake, tree);
    return put_as_it_is(intake, kind, tree, source, err);
}

static void add_workload(struct intake *intake, const struct tree *tree, const char *source)
{
    if (workload_is_draft(tree) || revision_is_edited_copy(intake, tree)) {
        keep_draft(intake, tree, source);
        keep_record(intake, intake->drafts.items[intake->drafts.count - 1].tree);
        return;
    }
    intake->stored_workloads++;
    revision_remember(intake, tree);
    keep_record(intake, tree);
}

static int add_bare_queue_file(struct intake *intake, const struct tree *file, const char *source,
                               struct error *err)
{
    if (queue_file_check(file, err) < 0)
        return -1;

    SCOPED(arena_free) struct arena arena = {0};
    struct tree *config = tree_new(&arena, TREE_MAP, NULL, file->line);
    struct tree *metadata = tree_ensure_at(&arena, config, "metadata");
    tree_set_text(&arena, config, "kind", KINDS[KIND_OWN_QUEUES].name);
    tree_set_text(&arena, metadata, "namespace", BARE_QUEUES_NAMESPACE);
    tree_set_text(&arena, metadata, "name", OWN_QUEUES_NAME);
    tree_set_text(&arena, tree_ensure_at(&arena, config, "data"), QUEUES_KEY,
                  json_text(&arena, file));
    return put_as_it_is(intake, KIND_OWN_QUEUES, config, source, err);
}

int intake_add(struct intake *intake, const struct tree *tree, const char *source,
               struct error *err)
{
    const char *kind_name = tree_text_at(tree, "kind");
    if (!kind_name && tree->text)
        return error_set(err, "line %u: not a Kubernetes object: \"%.60s\"", tree->line,
                         tree->text);
    if (!kind_name && tree_get(tree, "partitions"))
        return add_bare_queue_file(intake, tree, source, err);
    if (!kind_name)
        return error_set(err, "line %u: not a Kubernetes object: it has no \"kind\"", tree->line);
    note_times(intake, tree);

    enum kind kind;
    if (kind_of(tree, &kind))
        return add_known(intake, kind, tree, source, err);
    if (text_ends_with(kind_name, "List"))
        return add_nested_list(intake, tree, source, err);
    if (workload_is_known(tree)) {
        add_workload(intake, tree, source);
        return 0;
    }
    if (text_equal(kind_name, DUMP_KIND) && tree_is_at(tree, "apiVersion", DUMP_API_VERSION))
        intake->dump_header = tree_copy(&intake->arena, tree);
    intake->has_older_devices |= kind_identify(tree, &kind) && kind_is_of_devices(kind);
    keep_record(intake, tree);
    return pass_over(intake, tree, source, err);
}

static int finish_kind(struct intake *intake, enum kind wanted, struct error *err)
{
    FOR_EACH (draft, intake->drafts) {
        enum kind kind;
        if (!kind_of(draft->tree, &kind) || kind != wanted)
            continue;
        (kind == KIND_POD ? admit_pod : admit_claim)(intake, draft->tree);
        if (intake_put_derived(intake, draft, "", kind, draft->tree, err) < 0)
            return -1;
        if (kind == KIND_POD && (anticipate_ephemeral_claims(intake, draft, draft->tree, err) < 0 ||
                                 anticipate_device_claims(intake, draft, draft->tree, err) < 0))
            return -1;
    }
    return 0;
}

/* What a hand-written node or pod lacks, where the result would be right but baffling. */
static void note_gaps(struct intake *intake, const struct host *host)
{
    const struct node *node = host->node;
    if (!node) {
        FOR_EACH (resident, host->residents)
            if (!*resident->pod->meta.version && !*resident->pod->meta.uid)
                intake_note(intake, "node %s is not in the input, though a pod names it",
                            host->name->text);
        return;
    }
    if (*node->meta.version)
        return;
    if (node->allocatable.fixed[RESOURCE_PODS] == 0)
        intake_note(intake, "Node %s has no status.allocatable.pods, so it takes none",
                    node->meta.key);
    FOR_EACH (card, node->inventory.cards)
        if (node->allocatable.fixed[RESOURCE_GPU + card->vendor] == 0)
            intake_note(intake, "Node %s lists cards, but has no allocatable %s", node->meta.key,
                        VENDORS[card->vendor].count);
}

static int compare_hosts(const void *a, const void *b)
{
    return symbol_compare((*(const struct host *const *)a)->name,
                          (*(const struct host *const *)b)->name);
}

static void note_gaps_by_name(struct intake *intake)
{
    AUTO_VEC VEC(const struct host *) hosts = {0};
    MAP_FOR_EACH (const struct host, host, &intake->cluster->hosts)
        VEC_PUSH(hosts, host);
    SORT(hosts, compare_hosts);
    FOR_EACH (host, hosts)
        note_gaps(intake, *host);
}

int intake_finish(struct intake *intake, struct error *err)
{
    if (finish_kind(intake, KIND_CLAIM, err) < 0 || finish_kind(intake, KIND_POD, err) < 0 ||
        workloads_expand(intake, err) < 0)
        return -1;
    note_gaps_by_name(intake);
    if (intake->stored_workloads > 0 && intake->cluster->objects[KIND_POD].count == 0)
        intake_note(intake,
                    "workloads that were saved from a cluster are not expanded into pods; to "
                    "plan one anew, remove its uid, resourceVersion and status");
    return 0;
}
