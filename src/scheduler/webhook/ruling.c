#include "scheduler/webhook/ruling.h"

#include "model/gpu/hami.h"
#include "model/pod/demand.h"
#include "model/pod/pod.h"

static const char *const CONTAINER_LISTS[] = {"initContainers", "containers"};

struct hearing {
    struct arena *arena;
    const struct admission_rules *rules;
    const struct tree *pod, *spec;
    struct catalog catalog;
    struct gpu_request gpus;
    struct tree *patch;
};

void ruling_patch_set(struct arena *arena, struct tree *patch, const char *path, struct tree *value)
{
    struct tree *operation = tree_append_map(arena, patch);
    tree_set_text(arena, operation, "op", "add");
    tree_set_text(arena, operation, "path", path);
    tree_set(operation, "value", value);
}

static void patch_set(struct hearing *hearing, const char *path, struct tree *value)
{
    ruling_patch_set(hearing->arena, hearing->patch, path, value);
}

/* A saved manifest brings along the record of the pod that it was saved from, which the admission
 * policy would refuse. */
static void patch_annotations(struct hearing *hearing, const char *why_not_routed)
{
    const struct tree *given = tree_at(hearing->pod, "metadata.annotations");
    const struct tree *mark = tree_get(given, NOT_ROUTED_ANNOTATION);
    if (!allocation_is_recorded(hearing->pod) &&
        text_equal(mark ? mark->text : NULL, why_not_routed))
        return;

    struct tree *wanted = given && given->type == TREE_MAP
                              ? tree_copy(hearing->arena, given)
                              : tree_new(hearing->arena, TREE_MAP, NULL, 0);
    tree_remove(wanted, ALLOCATION_ANNOTATION);
    tree_remove(wanted, HAMI_ALLOCATED_ANNOTATION);
    tree_remove(wanted, NOT_ROUTED_ANNOTATION);
    if (why_not_routed)
        tree_set_text(hearing->arena, wanted, NOT_ROUTED_ANNOTATION, why_not_routed);
    patch_set(hearing, "/metadata/annotations", wanted);
}

/* NULL if the limit is not set. */
static const char *limit_of(struct arena *arena, const struct tree *resources,
                            const struct gpu_ask *ask, const char *suffix)
{
    const struct tree *limit =
        tree_get(tree_get(resources, "limits"),
                 arena_printf(arena, "%s%s", VENDORS[ask->vendor].prefix, suffix));
    return limit ? limit->text : NULL;
}

static void set_amount(struct arena *arena, struct tree *resources, const struct gpu_ask *ask,
                       const char *suffix, int64_t amount)
{
    const char *name = arena_printf(arena, "%s%s", VENDORS[ask->vendor].prefix, suffix);
    const char *text = arena_printf(arena, "%lld", (long long)amount);
    tree_set_text(arena, tree_ensure(arena, resources, "limits", TREE_MAP), name, text);
    tree_set_text(arena, tree_ensure(arena, resources, "requests", TREE_MAP), name, text);
}

/* Whether anything was added. Whole cards stay whole, whatever the defaults. */
static bool add_defaults(const struct hearing *hearing, const struct gpu_ask *ask,
                         struct tree *resources)
{
    struct arena *arena = hearing->arena;
    const struct admission_rules *rules = hearing->rules;
    const char *percent = limit_of(arena, resources, ask, "gpumem-percentage");
    bool is_share = !gpu_ask_is_whole(ask);
    bool adds_memory = is_share && rules->default_memory_mib > 0 && ask->memory_mib == 0 &&
                       text_equal(text_or(percent, "0"), "0");
    bool adds_cores =
        is_share && rules->default_cores > 0 && !limit_of(arena, resources, ask, "gpucores");

    if (ask->count_implied)
        set_amount(arena, resources, ask, "gpu", ask->count);
    if (adds_memory)
        set_amount(arena, resources, ask, "gpumem", rules->default_memory_mib);
    if (adds_cores)
        set_amount(arena, resources, ask, "gpucores", rules->default_cores);
    return ask->count_implied || adds_memory || adds_cores;
}

static void patch_resources(struct hearing *hearing, const char *list)
{
    size_t index = 0;
    TREE_FOR_EACH (container, tree_get(hearing->spec, list)) {
        const struct tree *given = tree_get(container, "resources");
        struct tree *wanted = given ? tree_copy(hearing->arena, given) : NULL;
        bool changed = false;
        FOR_EACH (ask, hearing->gpus.asks)
            if (wanted && tree_is_at(container, "name", symbol_text(ask->container)))
                changed |= add_defaults(hearing, ask, wanted);
        if (changed)
            patch_set(hearing, arena_printf(hearing->arena, "/spec/%s/%zu/resources", list, index),
                      wanted);
        index++;
    }
}

static bool is_privileged(const struct hearing *hearing, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CONTAINER_LISTS); i++)
        if (tree_true_at(tree_find(tree_get(hearing->spec, CONTAINER_LISTS[i]), "name", name),
                         "securityContext.privileged"))
            return true;
    return false;
}

static bool names_node(const struct hearing *hearing)
{
    return text_or(tree_text_at(hearing->spec, "nodeName"), NULL);
}

/* Why a share of this pod cannot be honoured, or NULL. */
static const char *find_impossible_share(const struct hearing *hearing)
{
    FOR_EACH (ask, hearing->gpus.asks) {
        const char *name = symbol_text(ask->container);
        if (gpu_ask_is_whole(ask))
            continue;
        if (is_privileged(hearing, name))
            return arena_printf(hearing->arena,
                                "container %s is privileged, so it sees every GPU and cannot be "
                                "held to a share; drop privileged, or ask for whole cards",
                                name);
        if (names_node(hearing))
            return arena_printf(hearing->arena,
                                "container %s asks for a share of a GPU, which only the scheduler "
                                "can give; replace spec.nodeName with a nodeSelector",
                                name);
    }
    return NULL;
}

/* Even beside a count of 0, a share's names would keep the default scheduler from placing it. */
static bool wants_berth(const struct hearing *hearing)
{
    for (size_t i = 0; i < COUNT_OF(CONTAINER_LISTS); i++)
        TREE_FOR_EACH (container, tree_get(hearing->spec, CONTAINER_LISTS[i]))
            TREE_FOR_EACH (limit, tree_at(container, "resources.limits"))
                if (limit->key && vendor_is_share_resource(limit->key) &&
                    !text_equal(limit->text, "0"))
                    return true;
    return hearing->gpus.asks.count > 0;
}

/* What would make berth keep the pod waiting for good, or NULL. It is decoded as the scheduler
 * will see it: stored, and with a name. */
static const char *find_unjudgeable(struct hearing *hearing)
{
    struct arena *arena = hearing->arena;
    struct tree *stored = tree_copy(arena, hearing->pod);
    struct tree *metadata = tree_ensure(arena, stored, "metadata", TREE_MAP);
    tree_set_text(arena, metadata, "name", "new");
    tree_set_text(arena, metadata, "resourceVersion", "1");
    tree_remove(stored, "status");

    AUTO(object_release)
    const struct object *object = object_decode(&hearing->catalog, KIND_POD, stored);
    const struct pod_waiting *waiting = ((const struct pod *)object)->waiting;
    const char *obstacle = waiting ? waiting->unsupported.text : NULL;
    obstacle = text_or(object->fault.text, obstacle);
    return obstacle ? arena_printf(arena, "berth cannot judge %s", obstacle) : NULL;
}

static struct ruling route(struct hearing *hearing, const char *scheduler, bool is_ours)
{
    const char *obstacle = find_unjudgeable(hearing);
    if (obstacle && !is_ours) {
        patch_annotations(hearing, obstacle);
        return (struct ruling){
            RULING_PASSED, .message = arena_printf(hearing->arena, "%s, so the pod is left to %s",
                                                   obstacle, scheduler)};
    }

    for (size_t i = 0; i < COUNT_OF(CONTAINER_LISTS); i++)
        patch_resources(hearing, CONTAINER_LISTS[i]);
    bool is_default = text_equal(scheduler, DEFAULT_SCHEDULER);
    if (names_node(hearing)) {
        patch_annotations(hearing, is_default ? "it names its node" : NULL);
        return (struct ruling){.result = RULING_PASSED};
    }

    patch_annotations(hearing, is_ours && is_default ? "berth is the default scheduler" : NULL);
    if (!is_ours)
        patch_set(
            hearing, "/spec/schedulerName",
            tree_new(hearing->arena, TREE_STRING, hearing->rules->scheduler_names.items[0], 0));
    return (struct ruling){
        RULING_ROUTED,
        .message =
            obstacle ? arena_printf(hearing->arena, "%s, so the pod will wait", obstacle) : NULL};
}

static struct ruling hear(struct hearing *hearing, struct decoder *decoder)
{
    /* A static pod runs whatever is said of its mirror. */
    if (tree_get(tree_at(hearing->pod, "metadata.annotations"), MIRROR_POD_ANNOTATION))
        return (struct ruling){.result = RULING_PASSED};

    const char *scheduler =
        text_or(tree_text_at(hearing->spec, "schedulerName"), DEFAULT_SCHEDULER);
    bool is_ours = texts_contain(hearing->rules->scheduler_names, scheduler);
    struct resources total;
    demand_decode(decoder, hearing->pod, &total, &hearing->gpus);
    gpu_request_decode_rules(decoder, hearing->pod, &hearing->gpus);
    if ((!is_ours && !text_equal(scheduler, DEFAULT_SCHEDULER)) || !wants_berth(hearing)) {
        patch_annotations(hearing, NULL);
        return (struct ruling){.result = RULING_PASSED};
    }

    const char *reason = decoder->fault.text ? arena_strdup(hearing->arena, decoder->fault.text)
                                             : find_impossible_share(hearing);
    return reason ? (struct ruling){RULING_REFUSED, .message = reason}
                  : route(hearing, scheduler, is_ours);
}

struct ruling ruling_make(struct arena *arena, const struct admission_rules *rules,
                          const struct tree *pod)
{
    /* Without its parent, so that a fault is named from the pod down. */
    const struct tree *alone = tree_copy(arena, pod);
    struct hearing hearing = {arena, rules, alone, tree_get(alone, "spec"),
                              .patch = tree_new(arena, TREE_LIST, NULL, 0)};
    struct decoder decoder = {.catalog = &hearing.catalog};
    struct ruling ruling = hear(&hearing, &decoder);
    ruling.patch = hearing.patch;

    struct storage storage;
    decoder_finish(&decoder, &storage);
    storage_free(&storage);
    catalog_free(&hearing.catalog);
    return ruling;
}
