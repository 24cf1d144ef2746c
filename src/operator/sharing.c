/* A card never has its slots taken from under the pods that hold them. */
#include <inttypes.h>

#include "format/json.h"
#include "model/pod/pod.h"
#include "operator/state.h"

#define SLOTS_FLAG "--slots="

enum {
    BINDS_LAND_MS = 1000, /* after a node is closed to shares */
    MOST_PODS_NAMED = 20,
};

const struct tree *inventory_of(struct pass *pass, const struct tree *node)
{
    const char *text = annotation_of(node, INVENTORY_ANNOTATION);
    struct tree *cards = text ? map_get(&pass->inventories, text) : NULL;
    if (text && !cards && json_parse(pass->arena, text, &cards, &(struct error){0}) == 0)
        map_put(&pass->inventories, text, cards);
    return cards;
}

int64_t sharing_slots_on(struct pass *pass, const struct tree *node)
{
    int64_t slots = 0;
    TREE_FOR_EACH (card, inventory_of(pass, node))
        slots = GREATER(slots, tree_int_at(card, "slots", 1));
    return slots;
}

/* With sharing off, every holder of a share; otherwise all, if they would have too few slots. */
static void add_obstacles(struct pass *pass, const struct tree *node, int64_t slots,
                          struct text_list *names)
{
    SCOPED(catalog_free) struct catalog catalog = {0};
    size_t start = names->count;
    int64_t taken = 0;
    struct trees pods = pass_pods_on(pass, node);
    FOR_EACH (tree, pods) {
        AUTO(object_release) const struct object *object = object_decode(&catalog, KIND_POD, *tree);
        const struct shape *shape = ((const struct pod *)object)->shape;
        bool has_share = false;
        FOR_EACH (ask, shape->gpus.asks)
            has_share |= !gpu_ask_is_whole(ask);
        for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
            taken += LESSER(shape->resources.fixed[RESOURCE_GPU + vendor], INT32_MAX);
        if (has_share)
            VEC_PUSH(*names, arena_strdup(pass->arena, object->key));
    }
    if (slots > 1 && taken <= slots * (int64_t)tree_count(inventory_of(pass, node)))
        names->count = start;
}

static const char *find_obstacles(struct pass *pass, const struct fleet *fleet, int64_t slots)
{
    AUTO_VEC struct text_list names = {0};
    FOR_EACH (node, fleet->nodes)
        if (sharing_slots_on(pass, *node) > slots)
            add_obstacles(pass, *node, slots, &names);
    return names.count > 0 ? arena_printf(pass->arena, "these pods to end: %s",
                                          text_list_join(pass->arena, &names, MOST_PODS_NAMED))
                           : NULL;
}

/* What the fleet has to wait for before it has fewer slots, or NULL. */
static const char *find_awaited(struct pass *pass, const struct fleet *fleet)
{
    bool is_shared = false, is_closed = true;
    FOR_EACH (node, fleet->nodes) {
        bool has_slots = sharing_slots_on(pass, *node) > 1;
        is_shared |= has_slots;
        is_closed &= !has_slots || annotation_of(*node, NO_SHARES_ANNOTATION);
    }
    bool may_get_more =
        is_shared && fleet->slots == 1 &&
        !(is_closed && pass_has_lasted(pass, BINDS_LAND_MS, "unshared %s", fleet->id));
    return text_or(find_obstacles(pass, fleet, fleet->slots),
                   may_get_more ? "its nodes to take no more shares" : NULL);
}

static const struct tree *arguments_of(const struct tree *template)
{
    return tree_get(tree_first(tree_at(template, "spec.containers")), "args");
}

static int64_t read_slots(const struct tree *arguments)
{
    int64_t slots = 1;
    TREE_FOR_EACH (argument, arguments)
        if (text_starts_with(argument->text, SLOTS_FLAG))
            text_to_int(argument->text + strlen(SLOTS_FLAG), &slots);
    return slots;
}

const char *sharing_find_losers(struct pass *pass, const struct fleet *fleet,
                                const struct tree *template)
{
    return find_obstacles(pass, fleet, read_slots(arguments_of(template)));
}

static bool is_sharing_flag(const char *argument)
{
    for (const char *const *flag =
             WORDS(SLOTS_FLAG, "--memory-overcommit=", "--limiter=", "--hami-annotations");
         *flag; flag++)
        if (text_starts_with(argument, *flag))
            return true;
    return false;
}

void sharing_add_arguments(struct pass *pass, struct fleet *fleet, const char *daemon_set,
                           struct tree *arguments)
{
    struct arena *arena = pass->arena;
    const struct tree *live =
        mirror_get(pass->state->sources[SOURCE_DAEMON_SETS], fleet->ns, daemon_set);
    const struct tree *present = arguments_of(tree_at(live, "spec.template"));
    fleet->awaited = fleet->slots < read_slots(present) ? find_awaited(pass, fleet) : NULL;
    if (fleet->awaited) {
        TREE_FOR_EACH (argument, present)
            if (is_sharing_flag(argument->text) &&
                !tree_lists(tree_at(fleet->object, "spec.extraArgs"), argument->text))
                append_text(arena, arguments, argument->text);
        return;
    }

    const struct tree *settings = tree_at(fleet->object, "spec.sharing");
    if (fleet->slots > 1) {
        append_text(arena, arguments, arena_printf(arena, SLOTS_FLAG "%" PRId64, fleet->slots));
        append_text(arena, arguments,
                    arena_printf(arena, "--memory-overcommit=%" PRId64,
                                 tree_int_at(settings, "memoryOvercommitPercent", 100)));
    }
    if (tree_is_at(settings, "limiter", "false"))
        append_text(arena, arguments, "--limiter=false");
    if (tree_true_at(settings, "hamiAnnotations"))
        append_text(arena, arguments, "--hami-annotations");
}

struct verdict sharing_conclude(struct pass *pass, const struct fleet *fleet)
{
    struct arena *arena = pass->arena;
    if (fleet->awaited)
        return (struct verdict){
            false, "WaitingForPods",
            arena_printf(arena, "%s waits for %s",
                         fleet->slots > 1 ? "having fewer slots" : "turning sharing off",
                         fleet->awaited)};

    AUTO_VEC struct text_list behind = {0}, unable = {0};
    FOR_EACH (node, fleet->nodes) {
        int64_t slots = sharing_slots_on(pass, *node);
        if (slots > 0 && slots != fleet->slots)
            VEC_PUSH(behind, name_of(*node));
        if (slots == 0 && fleet->slots > 1 && condition_holds(*node, AGENT_CONDITION))
            VEC_PUSH(unable, name_of(*node));
    }
    if (unable.count > 0)
        return (struct verdict){
            false, "Unavailable",
            arena_printf(arena, "cards cannot be shared on %s; see the condition " AGENT_CONDITION,
                         text_list_join(arena, &unable, MOST_NAMED))};
    if (behind.count > 0)
        return (struct verdict){
            false, "Progressing",
            arena_printf(arena, "the old setting holds until the agent is replaced on %s",
                         text_list_join(arena, &behind, MOST_NAMED))};
    return (struct verdict){true, fleet->slots > 1 ? "On" : "Off", ""};
}
