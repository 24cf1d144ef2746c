#include "format/json_writer.h"
#include "model/object.h"
#include "operator/state.h"

const char *const ROLE_NAMES[ROLE_COUNT] = {"device-plugin", "labeller", "exporter"};

static const struct fleet_kind *const KINDS_OF_FLEET[] = {&GPU_FLEET, &DEVICE_CONFIG};

const char *pass_path(struct pass *pass, const char *group, const char *resource, const char *ns,
                      const char *name)
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, group, resource, ns, name);
    return arena_strdup(pass->arena, path.bytes);
}

const char *pass_fleet_path(struct pass *pass, const struct fleet *fleet)
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_versioned_path(&path, fleet->kind->group, FLEET_VERSION, fleet->kind->resource,
                            namespace_of(fleet->object), name_of(fleet->object));
    return arena_strdup(pass->arena, path.bytes);
}

struct write_outcome pass_patch(struct pass *pass, const char *path, const char *type,
                                const struct tree *patch)
{
    return courier_send(&pass->state->courier, "PATCH", path, type, json_text(pass->arena, patch));
}

bool pass_has_lasted(struct pass *pass, int64_t duration_ms, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *key = arena_vprintf(pass->arena, format, arguments);
    va_end(arguments);
    return stopwatches_check(&pass->state->stopwatches, key, duration_ms);
}

struct trees pass_pods_on(const struct pass *pass, const struct tree *node)
{
    const struct trees *pods = map_get(&pass->pods_by_node, name_of(node));
    return pods ? *pods : (struct trees){0};
}

const struct tree *pass_node_of(const struct pass *pass, const struct tree *pod)
{
    return mirror_get(pass->state->sources[SOURCE_NODES], NULL, tree_text_at(pod, "spec.nodeName"));
}

static bool is_readable(const struct pass *pass, enum source source)
{
    const struct mirror *mirror = pass->state->sources[source];
    return mirror && !mirror_failure(mirror);
}

static bool knows_kind(const struct pass *pass, const struct fleet_kind *kind)
{
    return is_readable(pass, kind->source) &&
           (kind != &DEVICE_CONFIG || is_readable(pass, SOURCE_AMD_LEASE));
}

bool pass_is_blind_to(const struct pass *pass, const char *id)
{
    return text_starts_with(id, AMD_ID_PREFIX) && !knows_kind(pass, &DEVICE_CONFIG);
}

struct fleet *pass_find_fleet(const struct pass *pass, const char *id)
{
    FOR_EACH (fleet, pass->fleets)
        if (text_equal((*fleet)->id, id))
            return *fleet;
    return NULL;
}

const struct operand *fleet_operand(const struct fleet *fleet, enum role role)
{
    FOR_EACH (operand, fleet->operands)
        if (operand->roles & ROLE_BIT(role))
            return operand;
    return NULL;
}

static void index_pods(struct pass *pass)
{
    FOR_EACH (pod, pass->pods) {
        const char *node = tree_text_at(*pod, "spec.nodeName");
        if (!node)
            continue;
        struct trees *list = map_get(&pass->pods_by_node, node);
        if (!list)
            map_put(&pass->pods_by_node, node, list = ARENA_NEW(pass->arena, struct trees));
        list->items = xrealloc(list->items, list->count + 1, sizeof(*list->items));
        list->items[list->count++] = *pod;
    }
}

static int compare_ages(const void *left, const void *right)
{
    const struct fleet *a = *(struct fleet *const *)left, *b = *(struct fleet *const *)right;
    int64_t a_ms = tree_time_at(a->object, "metadata.creationTimestamp"),
            b_ms = tree_time_at(b->object, "metadata.creationTimestamp");
    return a_ms != b_ms ? COMPARE(a_ms, b_ms) : strcmp(a->title, b->title);
}

static void find_fleets(struct pass *pass)
{
    for (size_t i = 0; i < COUNT_OF(KINDS_OF_FLEET); i++) {
        const struct fleet_kind *kind = KINDS_OF_FLEET[i];
        struct trees objects = knows_kind(pass, kind)
                                   ? mirror_list(pass->state->sources[kind->source], pass->arena)
                                   : (struct trees){0};
        FOR_EACH (object, objects) {
            struct fleet *fleet = ARENA_NEW(pass->arena, struct fleet);
            *fleet = (struct fleet){kind, *object, .slots = 1};
            kind->identify(pass, fleet);
            VEC_PUSH(pass->fleets, fleet);
        }
    }
    SORT(pass->fleets, compare_ages);
}

static void set_finalizer(struct pass *pass, const struct fleet *fleet, bool is_wanted)
{
    const struct tree *present = tree_at(fleet->object, "metadata.finalizers");
    if (tree_lists(present, fleet->kind->finalizer) == is_wanted)
        return;
    struct tree *patch = build(pass->arena, "{}");
    put_text(pass->arena, patch, "metadata", "resourceVersion",
             tree_text_at(fleet->object, "metadata.resourceVersion"));
    struct tree *list = tree_ensure(pass->arena, tree_ensure_at(pass->arena, patch, "metadata"),
                                    "finalizers", TREE_LIST);
    TREE_FOR_EACH (finalizer, present)
        if (!text_equal(finalizer->text, fleet->kind->finalizer))
            append_text(pass->arena, list, finalizer->text);
    if (is_wanted)
        append_text(pass->arena, list, fleet->kind->finalizer);
    pass_patch(pass, pass_fleet_path(pass, fleet), KUBE_MERGE_PATCH, patch);
}

/* Nothing is made for a fleet that could still vanish before it is cleaned up. */
static bool lacks_finalizer(const struct fleet *fleet)
{
    return fleet->kind->adds_finalizer &&
           !tree_lists(tree_at(fleet->object, "metadata.finalizers"), fleet->kind->finalizer);
}

static void conclude(struct pass *pass, const struct fleet *fleet)
{
    if (is_being_deleted(fleet->object)) {
        if (!fleet->has_traces && !fleet->refusal.reason)
            set_finalizer(pass, fleet, false);
    } else if (lacks_finalizer(fleet)) {
        set_finalizer(pass, fleet, true);
    } else {
        fleet->kind->report(pass, fleet);
    }
}

void pass_run(struct operator_state *state)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct pass pass = {state, &arena, mirror_list(state->sources[SOURCE_NODES], &arena),
                        .pods = mirror_list(state->sources[SOURCE_PODS], &arena)};
    index_pods(&pass);
    find_fleets(&pass);
    nodes_assign(&pass);
    FOR_EACH (fleet, pass.fleets) {
        if ((*fleet)->refusal.reason || is_being_deleted((*fleet)->object))
            continue;
        (*fleet)->kind->design(&pass, *fleet);
        if (lacks_finalizer(*fleet))
            continue;
        rollout_update(&pass, *fleet);
        gates_update(&pass, *fleet);
    }
    apply_pruning(&pass);
    nodes_update(&pass);

    buffer_truncate(&state->ready_samples, 0);
    buffer_truncate(&state->reason_samples, 0);
    FOR_EACH (fleet, pass.fleets) {
        conclude(&pass, *fleet);
        VEC_FREE((*fleet)->nodes);
        VEC_FREE((*fleet)->contested);
    }
    MAP_FOR_EACH (struct trees, list, &pass.pods_by_node)
        free(list->items);
    map_free(&pass.pods_by_node);
    map_free(&pass.inventories);
    VEC_FREE(pass.fleets);
}
