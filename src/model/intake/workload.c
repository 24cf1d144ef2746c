#include "model/intake/workload.h"

#include "model/fields.h"
#include "model/intake/admission.h"
#include "model/intake/revision.h"

/* Stands for the hash of a template that no controller has hashed. */
#define PLANNED_HASH "planned"

enum workload_type {
    DEPLOYMENT,
    REPLICA_SET,
    STATEFUL_SET,
    JOB,
    DAEMON_SET,
    CRON_JOB,
    WORKLOAD_TYPES
};

static const struct {
    const char *kind, *group;
} WORKLOADS[WORKLOAD_TYPES] = {
    {"Deployment", "apps"}, {"ReplicaSet", "apps"}, {"StatefulSet", "apps"},
    {"Job", "batch"},       {"DaemonSet", "apps"},  {"CronJob", "batch"},
};

struct workload {
    const struct draft *draft;
    enum workload_type type;
    const char *name, *ns, *key;
    const struct tree *spec, *template;
    int32_t replicas, first_ordinal;
    int32_t completions; /* of a Job; 0 if the first success ends it */
};

static enum workload_type type_of(const struct tree *tree)
{
    enum workload_type type = 0;
    while (type < WORKLOAD_TYPES &&
           !(text_equal(tree_text_at(tree, "kind"), WORKLOADS[type].kind) &&
             kind_in_group(tree_text_at(tree, "apiVersion"), WORKLOADS[type].group)))
        type++;
    return type;
}

bool workload_is_known(const struct tree *tree)
{
    return type_of(tree) < WORKLOAD_TYPES;
}

bool workload_is_draft(const struct tree *tree)
{
    /* Generators write a status of zeros, such as "replicas: 0". */
    TREE_FOR_EACH (field, tree_get(tree, "status"))
        if (field->count > 0 || (field->text && !text_equal(field->text, "0")))
            return false;
    return !object_was_stored(tree) && !tree_at(tree, "metadata.uid") && !object_controller(tree);
}

bool workload_owns(const char *kind, const char *name, const struct pod *pod)
{
    if (!text_equal(kind, WORKLOADS[DEPLOYMENT].kind))
        return symbol_is(pod->owner_kind, kind) && symbol_is(pod->owner_name, name);

    /* By way of a ReplicaSet named NAME-HASH, which dumps often leave out. */
    const char *owner = symbol_text(pod->owner_name), *dash = strrchr(owner, '-');
    return symbol_is(pod->owner_kind, WORKLOADS[REPLICA_SET].kind) && dash &&
           (size_t)(dash - owner) == strlen(name) && text_starts_with(owner, name);
}

static void check_fields(struct decoder *decoder, const struct tree *map)
{
    static const char *const counts[] = {"replicas", "parallelism", "completions", "template"};
    TREE_FOR_EACH (field, map) {
        const char *meant = text_nearest(field->key, counts, COUNT_OF(counts));
        if (fields_is_scheduling(field->key))
            decode_fail(decoder, field, "this belongs under spec.template.spec");
        else if (meant && !text_equal(meant, field->key))
            decode_fail(decoder, field, "no such field; did you mean %s?", meant);
    }
}

static int32_t decode_job_size(struct decoder *decoder, const struct tree *spec)
{
    int32_t parallelism = decode_count(decoder, spec, "parallelism", 1);
    int32_t completions = decode_count(decoder, spec, "completions", parallelism);
    return decode_bool(decoder, spec, "suspend") ? 0 : LESSER(parallelism, completions);
}

static void decode_workload(struct decoder *decoder, struct intake *intake,
                            struct workload *workload)
{
    const struct tree *tree = workload->draft->tree;
    const struct tree *metadata = decode_map(decoder, tree, "metadata");
    workload->ns = text_or(decode_text(decoder, metadata, "namespace"), "default");
    workload->name = decode_text(decoder, metadata, "name");
    workload->spec = decode_map(decoder, tree, "spec");
    workload->template = decode_map(decoder, workload->spec, "template");
    check_fields(decoder, workload->spec);
    decode_map(decoder, decode_map(decoder, workload->template, "metadata"), "labels");
    decode_maps(decoder, workload->spec, "volumeClaimTemplates");
    if (!workload->name || !*workload->name)
        decode_fail(decoder, tree, "metadata.name is missing");
    if (!decode_map(decoder, workload->template, "spec"))
        decode_fail(decoder, tree, "spec.template.spec is missing");

    workload->first_ordinal =
        decode_count(decoder, decode_map(decoder, workload->spec, "ordinals"), "start", 0);
    workload->completions = decode_count(decoder, workload->spec, "completions", 0);
    workload->replicas = workload->type == JOB
                             ? decode_job_size(decoder, workload->spec)
                             : decode_count(decoder, workload->spec, "replicas", 1);
    intake->planned_pods += (size_t)workload->replicas;
    if (intake->planned_pods > MOST_PLANNED_PODS)
        decode_fail(decoder, workload->spec ? workload->spec : tree,
                    "with these replicas, the workloads come to more than %d pods",
                    MOST_PLANNED_PODS);
}

static int read_workload(struct intake *intake, struct workload *workload, struct error *err)
{
    struct decoder decoder = {.catalog = &intake->cluster->catalog};
    decode_workload(&decoder, intake, workload);
    int result = decoder.fault.text ? intake_fail(workload->draft, "", decoder.fault, err) : 0;

    struct storage storage;
    decoder_finish(&decoder, &storage);
    storage_free(&storage);
    return result;
}

/* `owned` has the cluster's pods by their owner's name, and by that less its last part. */
static int32_t count_lacking(struct intake *intake, const struct workload *workload,
                             const struct index *owned)
{
    const char *kind = WORKLOADS[workload->type].kind;
    int32_t active = 0, succeeded = 0, wanted = workload->replicas;
    INDEX_FOR_EACH (const struct pod, pod, owned, workload->name) {
        if (symbol_is(pod->meta.ns, workload->ns) && workload_owns(kind, workload->name, pod)) {
            active += !pod->finished && !pod->meta.deleted_ms;
            succeeded += pod->succeeded && workload->type == JOB;
        }
    }

    if (active + succeeded > 0)
        intake_note(intake,
                    "%s %s already has %d of its pods; only those that it lacks are planned", kind,
                    workload->key, active + succeeded);
    if (succeeded > 0)
        wanted = LESSER(wanted, workload->completions - succeeded);
    return wanted - active;
}

static void index_owned(struct index *owned, const struct cluster *cluster)
{
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD]) {
        if (!pod->owner_name)
            continue;
        AUTO_FREE char *name = xstrdup(pod->owner_name->text);
        char *dash = strrchr(name, '-');
        index_add(owned, name, pod);
        if (dash) {
            *dash = '\0';
            index_add(owned, name, pod);
        }
    }
}

/* All that the replicas have in common. */
static struct tree *make_pod(struct intake *intake, const struct workload *workload)
{
    struct arena *arena = &intake->arena;
    struct tree *pod = tree_copy(arena, workload->template);
    struct tree *metadata = tree_ensure(arena, pod, "metadata", TREE_MAP);
    struct tree *labels = tree_ensure(arena, metadata, "labels", TREE_MAP);
    tree_set_text(arena, metadata, "namespace", workload->ns);

    if (workload->type == DEPLOYMENT) {
        tree_set_text(arena, labels, "pod-template-hash", PLANNED_HASH);
        set_controller(arena, metadata, WORKLOADS[REPLICA_SET].kind,
                       arena_printf(arena, "%s-" PLANNED_HASH, workload->name));
    } else {
        set_controller(arena, metadata, WORKLOADS[workload->type].kind, workload->name);
    }
    if (workload->type == JOB) {
        tree_set_text(arena, labels, "job-name", workload->name);
        tree_set_text(arena, labels, "batch.kubernetes.io/job-name", workload->name);
    }
    admit_pod(intake, pod);
    return pod;
}

static int add_stateful_parts(struct intake *intake, const struct workload *workload,
                              struct tree *pod, int64_t ordinal, struct error *err)
{
    struct arena *arena = &intake->arena;
    const char *pod_name = tree_text_at(pod, "metadata.name");
    struct tree *labels = (struct tree *)tree_at(pod, "metadata.labels");
    tree_set_text(arena, labels, "statefulset.kubernetes.io/pod-name", pod_name);
    tree_set_text(arena, labels, "apps.kubernetes.io/pod-index",
                  arena_printf(arena, "%lld", (long long)ordinal));

    TREE_FOR_EACH (template, tree_get(workload->spec, "volumeClaimTemplates")) {
        const char *name = tree_text_at(template, "metadata.name");
        if (!name)
            return intake_fail(
                workload->draft, "spec.volumeClaimTemplates: ",
                (struct fault){MALFORMED, template->line, "metadata.name is missing"}, err);

        struct tree *volumes =
            tree_ensure(arena, (struct tree *)tree_get(pod, "spec"), "volumes", TREE_LIST);
        struct tree *volume = (struct tree *)tree_find(volumes, "name", name);
        if (!volume)
            volume = tree_append_map(arena, volumes);
        const char *claim_name = arena_printf(arena, "%s-%s", name, pod_name);
        tree_set_text(arena, volume, "name", name);
        tree_set_text(arena, tree_ensure(arena, volume, "persistentVolumeClaim", TREE_MAP),
                      "claimName", claim_name);
        if (anticipate_claim(intake, workload->draft, pod, claim_name, template, err) < 0)
            return -1;
    }
    return 0;
}

/* What the draft leaves out stays as it is, as with `kubectl apply`. */
static int add_rollout(struct intake *intake, const struct workload *workload,
                       const struct tree *running, struct tree *pod, struct error *err)
{
    struct arena *arena = &intake->arena;
    tree_set_text(arena, (struct tree *)tree_get(pod, "metadata"), "name", workload->name);
    AUTO(object_release)
    const struct object *decoded = object_decode(&intake->cluster->catalog, KIND_POD, pod);
    if (decoded->fault.soundness != SOUND)
        return intake_fail(workload->draft, "spec.template.", decoded->fault, err);

    const struct tree *strategy = tree_get(workload->spec, "strategy");
    int64_t replicas = tree_get(workload->spec, "replicas")
                           ? workload->replicas
                           : tree_int_at(running, "spec.replicas", 1);
    struct rollout rollout = rollout_make(
        tree_count(strategy) > 0 ? strategy : tree_at(running, "spec.strategy"), replicas);
    rollout.ns = workload->ns;
    rollout.name = workload->name;
    rollout.pod = pod;
    VEC_PUSH(intake->rollouts, rollout);
    return 0;
}

static int expand(struct intake *intake, struct workload *workload, const struct index *owned,
                  struct error *err)
{
    struct arena *arena = &intake->arena;
    if (read_workload(intake, workload, err) < 0)
        return -1;

    struct tree *pod = make_pod(intake, workload);
    const struct tree *running = revision_replaced_by(intake, workload->draft->tree);
    if (running)
        return add_rollout(intake, workload, running, pod, err);

    int64_t ordinal = workload->first_ordinal;
    for (int32_t lacking = count_lacking(intake, workload, owned); lacking > 0; ordinal++) {
        const char *key = arena_printf(arena, "%s-%lld", workload->key, (long long)ordinal);
        if (cluster_get(intake->cluster, KIND_POD, key))
            continue;
        tree_set_text(arena, (struct tree *)tree_get(pod, "metadata"), "name",
                      key + strlen(workload->ns) + 1);
        if ((workload->type == STATEFUL_SET &&
             add_stateful_parts(intake, workload, pod, ordinal, err) < 0) ||
            intake_put_derived(intake, workload->draft, "spec.template.", KIND_POD, pod, err) < 0 ||
            anticipate_ephemeral_claims(intake, workload->draft, pod, err) < 0 ||
            anticipate_device_claims(intake, workload->draft, pod, err) < 0)
            return -1;
        lacking--;
    }
    return 0;
}

/* StatefulSets come first, since only their pods' names are fixed. */
static int compare_workloads(const void *left, const void *right)
{
    const struct workload *a = left, *b = right;
    int order = COMPARE(b->type == STATEFUL_SET, a->type == STATEFUL_SET);
    order = order ? order : COMPARE(a->type, b->type);
    order = order ? order : strcmp(a->key, b->key);
    return order ? order : COMPARE(b->draft, a->draft);
}

int workloads_expand(struct intake *intake, struct error *err)
{
    AUTO_VEC VEC(struct workload) workloads = {0};
    FOR_EACH (draft, intake->drafts) {
        if (!workload_is_known(draft->tree))
            continue;
        SCOPED(buffer_free) struct buffer key = {0};
        object_put_key(&key, true, draft->tree);
        VEC_PUSH(workloads, (struct workload){draft, type_of(draft->tree),
                                              .key = arena_strdup(&intake->arena, key.bytes)});
    }
    SORT(workloads, compare_workloads);

    SCOPED(index_free) struct index owned = {0};
    if (workloads.count > 0)
        index_owned(&owned, intake->cluster);

    FOR_EACH (workload, workloads) {
        /* Of two drafts of one workload the later stands, as if both were applied. */
        if (workload > workloads.items && workload[-1].type == workload->type &&
            text_equal(workload[-1].key, workload->key))
            continue;
        if (workload->type >= DAEMON_SET)
            intake_note(intake, "%s %s is not expanded into pods", WORKLOADS[workload->type].kind,
                        workload->key);
        else if (expand(intake, workload, &owned, err) < 0)
            return -1;
    }
    return 0;
}
