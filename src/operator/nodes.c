/* A node that has GPUs, or that two fleets select, bears its fleet's label. The label keeps other
 * fleets' pods off, and comes off only when the fleet's own pods and marks have gone. */
#include "model/gpu/hami.h"
#include "model/object.h"
#include "operator/state.h"

static bool tolerates(const struct tree *tolerations, const struct tree *taint)
{
    const char *key = text_or(tree_text_at(taint, "key"), ""),
               *effect = tree_text_at(taint, "effect");
    if (text_equal(effect, "PreferNoSchedule") || text_starts_with(key, "node.kubernetes.io/"))
        return true;
    TREE_FOR_EACH (each, tolerations)
        if (text_equal(text_or(tree_text_at(each, "key"), key), key) &&
            text_equal(text_or(tree_text_at(each, "effect"), effect), effect) &&
            (tree_is_at(each, "operator", "Exists") ||
             text_equal(text_or(tree_text_at(each, "value"), ""),
                        text_or(tree_text_at(taint, "value"), ""))))
            return true;
    return false;
}

/* A taint that came later leaves a pod that is there. */
static bool selects(const struct pass *pass, const struct fleet *fleet, const struct tree *node)
{
    if (!has_labels(node, fleet->selector))
        return false;
    struct trees pods = pass_pods_on(pass, node);
    FOR_EACH (pod, pods)
        if (text_equal(label_of(*pod, FLEET_LABEL), fleet->id))
            return true;
    TREE_FOR_EACH (taint, tree_at(node, "spec.taints"))
        if (!tolerates(fleet->tolerations, taint))
            return false;
    return true;
}

static bool wants(const struct pass *pass, const struct fleet *fleet, const struct tree *node)
{
    return fleet && selects(pass, fleet, node) && !is_being_deleted(fleet->object);
}

/* The fleet that has it already, or else the oldest that wants it, or else one that is being
 * deleted and may have left marks; NULL if there is none. */
static struct fleet *choose_owner(const struct pass *pass, const struct tree *node)
{
    const char *id = label_of(node, FLEET_LABEL);
    if (id)
        return pass_find_fleet(pass, id);
    struct fleet *leaving = NULL;
    FOR_EACH (fleet, pass->fleets) {
        assert(*fleet);
        if (wants(pass, *fleet, node))
            return *fleet;
        if (!leaving && selects(pass, *fleet, node))
            leaving = *fleet;
    }
    return leaving;
}

static size_t count_suitors(const struct pass *pass, const struct tree *node)
{
    size_t count = 0;
    FOR_EACH (fleet, pass->fleets)
        count += wants(pass, *fleet, node);
    return count;
}

void nodes_assign(struct pass *pass)
{
    FOR_EACH (node, pass->nodes) {
        struct fleet *owner = choose_owner(pass, *node);
        if (!wants(pass, owner, *node))
            continue;
        VEC_PUSH(owner->nodes, *node);
        FOR_EACH (other, pass->fleets) {
            if (*other == owner || !wants(pass, *other, *node))
                continue;
            (*other)->has_lost_nodes = true;
            VEC_PUSH((*other)->contested,
                     arena_printf(pass->arena, "%s belongs to %s", name_of(*node), owner->title));
            VEC_PUSH(owner->contested, arena_printf(pass->arena, "%s is selected by %s too",
                                                    name_of(*node), (*other)->title));
        }
    }
}

struct change {
    struct arena *arena;
    const struct tree *node;
    struct tree *patch;
};

/* NULL removes it. */
static void set_mark(struct change *change, const char *path, const char *key, const char *value)
{
    const struct tree *present = tree_get(tree_at(change->node, path), key);
    if (value && !text_equal(present ? present->text : NULL, value))
        put_text(change->arena, change->patch, path, key, value);
    else if (!value && present)
        put_null(change->arena, change->patch, path, key);
}

static void remove_labellers_marks(struct change *change)
{
    struct texts keys = text_split(
        change->arena, text_or(annotation_of(change->node, OWN_LABELS_ANNOTATION), ""), ',');
    FOR_EACH (key, keys)
        if (vendor_owns_label(*key))
            set_mark(change, "metadata.labels", *key, NULL);
    set_mark(change, "metadata.annotations", OWN_LABELS_ANNOTATION, NULL);
}

/* Slots without their inventory would pass for whole cards, so it stays until they have gone. */
static bool remove_plugins_marks(struct pass *pass, struct change *change)
{
    const char *name = name_of(change->node);
    if (condition_of(change->node, AGENT_CONDITION)) {
        struct tree *patch =
            build(pass->arena, "{\"status\": {\"conditions\": [{\"type\": \"" AGENT_CONDITION
                               "\", \"$patch\": \"delete\"}]}}");
        pass_patch(pass,
                   arena_printf(pass->arena, "%s/status", pass_path(pass, "", "nodes", NULL, name)),
                   KUBE_STRATEGIC_PATCH, patch);
        return false;
    }
    if ((annotation_of(change->node, INVENTORY_ANNOTATION) ||
         annotation_of(change->node, CLOSED_ANNOTATION)) &&
        !pass_has_lasted(pass, pass->state->options->settle_ms, "unserved %s", name))
        return false;
    if (annotation_of(change->node, OWN_REGISTER_ANNOTATION))
        put_null(change->arena, change->patch, "metadata.annotations", HAMI_REGISTER_ANNOTATION);
    for (const char *const *key =
             WORDS(INVENTORY_ANNOTATION, CLOSED_ANNOTATION, OWN_REGISTER_ANNOTATION);
         *key; key++)
        set_mark(change, "metadata.annotations", *key, NULL);
    return true;
}

/* Whether berth's agent has that role on the node, or is meant to. */
static bool has_role(const struct pass *pass, const struct fleet *fleet, const struct tree *node,
                     enum role role)
{
    const struct operand *operand = wants(pass, fleet, node) ? fleet_operand(fleet, role) : NULL;
    struct trees pods =
        condition_holds(node, "Ready") ? pass_pods_on(pass, node) : (struct trees){0};
    FOR_EACH (pod, pods)
        if (tree_is_at(object_controller(*pod), "kind", "DaemonSet") &&
            text_mentions(annotation_of(*pod, ROLES_ANNOTATION), ROLE_NAMES[role]))
            return true;
    return operand && operand->is_berths;
}

static bool has_marks(const struct tree *node)
{
    return annotation_of(node, OWN_LABELS_ANNOTATION) ||
           annotation_of(node, INVENTORY_ANNOTATION) || condition_of(node, AGENT_CONDITION);
}

static void update_node(struct pass *pass, const struct tree *node)
{
    const char *id = label_of(node, FLEET_LABEL);
    struct fleet *fleet = choose_owner(pass, node);
    if (id ? pass_is_blind_to(pass, id) && pass->state->options->serves_device_configs : !fleet)
        return;

    struct change change = {pass->arena, node, build(pass->arena, "{}")};
    bool is_kept = wants(pass, fleet, node), is_clean = true;
    if (has_role(pass, fleet, node, ROLE_LABELLER))
        is_clean = false;
    else
        remove_labellers_marks(&change);
    if (has_role(pass, fleet, node, ROLE_DEVICE_PLUGIN) || !remove_plugins_marks(pass, &change))
        is_clean = false;

    const char *record = is_kept ? gates_make_record(pass, fleet, node) : NULL;
    bool stops_sharing = is_kept && fleet->slots == 1 && sharing_slots_on(pass, node) > 1;
    bool bears_label = is_kept ? id || record || has_marks(node) || count_suitors(pass, node) > 1
                               : !is_clean && (id || has_marks(node));
    set_mark(&change, "metadata.annotations", GPUS_GATE, record);
    set_mark(&change, "metadata.annotations", NO_SHARES_ANNOTATION, stops_sharing ? "true" : NULL);
    set_mark(&change, "metadata.labels", FLEET_LABEL, !bears_label ? NULL : id ? id : fleet->id);
    if (fleet)
        fleet->has_traces |= !is_clean || tree_count(change.patch) > 0;
    if (tree_count(change.patch) > 0)
        pass_patch(pass, pass_path(pass, "", "nodes", NULL, name_of(node)), KUBE_MERGE_PATCH,
                   change.patch);
}

void nodes_update(struct pass *pass)
{
    FOR_EACH (node, pass->nodes)
        update_node(pass, *node);
}
