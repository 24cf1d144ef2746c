#include "model/intake/admission.h"

#include "model/dra/template.h"

static const struct tree *kept_tree(const struct intake *intake, enum kind kind, const char *name)
{
    const struct kept *kept = cluster_get(intake->cluster, kind, name);
    return kept ? kept->tree : NULL;
}

static const char *namespace_or_default(const struct tree *tree)
{
    return text_or(tree_text_at(tree, "metadata.namespace"), "default");
}

/* The value to add to, made if it is absent. NULL if it has another type, for the decoder to
 * report. */
static struct tree *open_field(struct arena *arena, struct tree *map, const char *key,
                               enum tree_type type)
{
    const struct tree *found = tree_get(map, key);
    bool usable = map && map->type == TREE_MAP && (!found || found->type == type);
    return usable ? tree_ensure(arena, map, key, type) : NULL;
}

static void fill(struct arena *arena, struct tree *map, const char *key, const struct tree *value)
{
    if (map && value && !tree_get(map, key))
        tree_set(map, key, tree_copy(arena, value));
}

static bool is_lower_class(const struct kept *a, const struct kept *b)
{
    int order = COMPARE(tree_int_at(a->tree, "value", 0), tree_int_at(b->tree, "value", 0));
    return (order ? order : strcmp(a->meta.key, b->meta.key)) < 0;
}

/* Of several, the API server takes the lowest. */
static const struct tree *default_priority_class(const struct intake *intake)
{
    const struct kept *chosen = NULL;
    MAP_FOR_EACH (const struct kept, kept, &intake->cluster->objects[KIND_PRIORITY_CLASS]) {
        const struct tree *is_default = tree_get(kept->tree, "globalDefault");
        if (is_default && is_default->truth && (!chosen || is_lower_class(kept, chosen)))
            chosen = kept;
    }
    return chosen ? chosen->tree : NULL;
}

static void admit_priority(struct intake *intake, struct tree *spec)
{
    struct arena *arena = &intake->arena;
    const char *name = tree_text_at(spec, "priorityClassName");
    const struct tree *priority_class = name && *name ? kept_tree(intake, KIND_PRIORITY_CLASS, name)
                                                      : default_priority_class(intake);
    fill(arena, spec, "priority", tree_get(priority_class, "value"));
    fill(arena, spec, "preemptionPolicy", tree_get(priority_class, "preemptionPolicy"));
    if (!name)
        fill(arena, spec, "priorityClassName", tree_at(priority_class, "metadata.name"));
    if (!name || !*name || tree_get(spec, "priority"))
        return;

    if (text_equal(name, "system-cluster-critical"))
        tree_set_text(arena, spec, "priority", "2000000000");
    else if (text_equal(name, "system-node-critical"))
        tree_set_text(arena, spec, "priority", "2000001000");
    else
        intake_note(intake, "PriorityClass %s is not in the input, so its pods have priority 0",
                    name);
}

static void admit_runtime_class(struct intake *intake, struct tree *spec)
{
    struct arena *arena = &intake->arena;
    const char *name = tree_text_at(spec, "runtimeClassName");
    const struct tree *runtime = name ? kept_tree(intake, KIND_RUNTIME_CLASS, name) : NULL;
    if (name && !runtime)
        intake_note(intake,
                    "RuntimeClass %s is not in the input, so any overhead or node selector "
                    "that it has is not counted",
                    name);

    fill(arena, spec, "overhead", tree_at(runtime, "overhead.podFixed"));
    TREE_FOR_EACH (label, tree_at(runtime, "scheduling.nodeSelector"))
        if (label->key)
            fill(arena, open_field(arena, spec, "nodeSelector", TREE_MAP), label->key, label);
    TREE_FOR_EACH (toleration, tree_at(runtime, "scheduling.tolerations")) {
        struct tree *tolerations = open_field(arena, spec, "tolerations", TREE_LIST);
        if (tolerations)
            tree_append(tolerations, NULL, tree_copy(arena, toleration));
    }
}

static void default_requests(struct arena *arena, const struct tree *containers,
                             const struct tree *amounts)
{
    TREE_FOR_EACH (container, containers) {
        TREE_FOR_EACH (amount, amounts) {
            struct tree *resources =
                open_field(arena, (struct tree *)container, "resources", TREE_MAP);
            if (amount->key && !tree_get(tree_get(resources, "limits"), amount->key))
                fill(arena, open_field(arena, resources, "requests", TREE_MAP), amount->key,
                     amount);
        }
    }
}

static void admit_limit_ranges(struct intake *intake, const char *ns, struct tree *spec)
{
    /* Each stands in for the one before it. */
    static const char *const defaults[] = {"defaultRequest", "default", "max", "min"};

    AUTO_VEC VEC(const struct kept *) ranges = {0};
    MAP_FOR_EACH (const struct kept, range, &intake->cluster->objects[KIND_LIMIT_RANGE])
        if (symbol_is(range->meta.ns, ns))
            VEC_PUSH(ranges, range);
    SORT(ranges, object_compare_keys);

    FOR_EACH (range, ranges) {
        const struct tree *limit =
            tree_find(tree_at((*range)->tree, "spec.limits"), "type", "Container");
        for (size_t i = 0; i < COUNT_OF(defaults); i++) {
            const struct tree *amounts = tree_get(limit, defaults[i]);
            default_requests(&intake->arena, tree_get(spec, "initContainers"), amounts);
            default_requests(&intake->arena, tree_get(spec, "containers"), amounts);
        }
    }
}

/* A node that is not ready has the NoSchedule taint too, so these seldom matter. */
static void admit_tolerations(struct arena *arena, struct tree *spec)
{
    static const char *const keys[] = {"node.kubernetes.io/not-ready",
                                       "node.kubernetes.io/unreachable"};
    struct tree *tolerations = open_field(arena, spec, "tolerations", TREE_LIST);
    for (size_t i = 0; tolerations && i < COUNT_OF(keys); i++) {
        struct tree *added =
            tree_append(tolerations, NULL, tree_new(arena, TREE_MAP, NULL, spec->line));
        tree_set_text(arena, added, "key", keys[i]);
        tree_set_text(arena, added, "operator", "Exists");
        tree_set_text(arena, added, "effect", "NoExecute");
    }
}

void admit_pod(struct intake *intake, struct tree *pod)
{
    struct tree *spec = (struct tree *)tree_get(pod, "spec");
    if (!spec || spec->type != TREE_MAP)
        return;
    admit_priority(intake, spec);
    admit_runtime_class(intake, spec);
    admit_limit_ranges(intake, namespace_or_default(pod), spec);
    admit_tolerations(&intake->arena, spec);
}

void admit_claim(struct intake *intake, struct tree *claim)
{
    /* Of several defaults, Kubernetes takes the newest. */
    const struct object *chosen = NULL;
    MAP_FOR_EACH (const struct storage_class, storage,
                  &intake->cluster->objects[KIND_STORAGE_CLASS]) {
        const struct object *meta = &storage->meta;
        if (storage->is_default &&
            (!chosen || meta->created_ms > chosen->created_ms ||
             (meta->created_ms == chosen->created_ms && strcmp(meta->key, chosen->key) < 0)))
            chosen = meta;
    }

    struct tree *spec = open_field(&intake->arena, claim, "spec", TREE_MAP);
    if (chosen && spec && !tree_get(spec, "storageClassName"))
        tree_set_text(&intake->arena, spec, "storageClassName", chosen->name);

    const char *name = tree_text_at(spec, "storageClassName");
    if (tree_get(spec, "volumeName") ||
        (name && (!*name || cluster_get(intake->cluster, KIND_STORAGE_CLASS, name))))
        return;
    intake_note(intake, "%s%s is not in the input, so its claims count as unbound",
                name ? "StorageClass " : "a default StorageClass", name ? name : "");
}

void set_controller(struct arena *arena, struct tree *metadata, const char *kind, const char *name)
{
    struct tree *owners =
        tree_set(metadata, "ownerReferences", tree_new(arena, TREE_LIST, NULL, metadata->line));
    struct tree *owner = tree_append_map(arena, owners);
    tree_set_text(arena, owner, "kind", kind);
    tree_set_text(arena, owner, "name", name);
}

int anticipate_claim(struct intake *intake, const struct draft *draft, const struct tree *pod,
                     const char *name, const struct tree *template, struct error *err)
{
    struct arena *arena = &intake->arena;
    const char *ns = namespace_or_default(pod);
    if (cluster_get(intake->cluster, KIND_CLAIM, arena_printf(arena, "%s/%s", ns, name)))
        return 0;

    struct tree *claim = tree_new(arena, TREE_MAP, NULL, template->line);
    struct tree *metadata = tree_ensure(arena, claim, "metadata", TREE_MAP);
    tree_set_text(arena, metadata, "name", name);
    tree_set_text(arena, metadata, "namespace", ns);
    set_controller(arena, metadata, "Pod", tree_text_at(pod, "metadata.name"));
    fill(arena, claim, "spec", tree_get(template, "spec"));
    admit_claim(intake, claim);
    return intake_put_derived(intake, draft, "the template of a claim: ", KIND_CLAIM, claim, err);
}

int anticipate_ephemeral_claims(struct intake *intake, const struct draft *draft,
                                const struct tree *pod, struct error *err)
{
    TREE_FOR_EACH (volume, tree_at(pod, "spec.volumes")) {
        const struct tree *template = tree_at(volume, "ephemeral.volumeClaimTemplate");
        const char *volume_name = tree_text_at(volume, "name");
        if (!template || !volume_name)
            continue;
        const char *name =
            arena_printf(&intake->arena, "%s-%s", tree_text_at(pod, "metadata.name"), volume_name);
        if (anticipate_claim(intake, draft, pod, name, template, err) < 0)
            return -1;
    }
    return 0;
}

int anticipate_device_claims(struct intake *intake, const struct draft *draft,
                             const struct tree *pod, struct error *err)
{
    if (!tree_at(pod, "spec.resourceClaims"))
        return 0;

    SCOPED(arena_free) struct arena arena = {0};
    const char *key = arena_printf(&arena, "%s/%s", namespace_or_default(pod),
                                   tree_text_at(pod, "metadata.name"));
    const struct pod *made = cluster_get(intake->cluster, KIND_POD, key);
    for (size_t i = 0; made && i < made->claims.count; i++) {
        const struct claim_use *use = &made->claims.items[i];
        const struct tree *claim = claim_imagine(&arena, intake->cluster, made, use);
        const char *path = arena_printf(&arena, "ResourceClaimTemplate %s: spec.",
                                        symbol_text(use->template_name));
        if (claim && intake_put_derived(intake, draft, path, KIND_DEVICE_CLAIM, claim, err) < 0)
            return -1;
    }
    return 0;
}
