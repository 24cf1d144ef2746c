/* A device plugin's new pod is ready only once its node offers as many GPUs as it did before. */
#include <inttypes.h>

#include "model/gpu/inventory.h"
#include "operator/state.h"

#define SHARED ", shared" /* after the count */

/* Allocatable counts slots where there is an inventory, and the two change at different times. */
static int64_t count_cards(const struct tree *inventory, enum vendor vendor, int64_t allocatable)
{
    int64_t healthy = 0, slots = 1;
    TREE_FOR_EACH (card, inventory) {
        if (!tree_is_at(card, "vendor", VENDORS[vendor].name))
            continue;
        healthy += tree_true_at(card, "healthy");
        slots = GREATER(tree_int_at(card, "slots", 1), 1);
    }
    return inventory ? LESSER(healthy, allocatable / slots) : allocatable;
}

static int64_t count_gpus(struct pass *pass, const struct tree *node)
{
    int64_t count = 0;
    TREE_FOR_EACH (resource, tree_at(node, "status.allocatable")) {
        enum vendor vendor;
        wide milli;
        const char *suffix = vendor_suffix(resource->key, &vendor);
        if (!suffix || !resource->text || !quantity_parse(resource->text, &milli))
            continue;
        int64_t amount = LESSER(quantity_units(milli), INT32_MAX);
        if (text_equal(suffix, "gpu"))
            count += count_cards(inventory_of(pass, node), vendor, amount);
        else if (text_starts_with(suffix, "mig-") ||
                 text_mentions(suffix, "_nps")) /* AMD's partitions */
            count += amount;
    }
    return annotation_of(node, CLOSED_ANNOTATION) ? 0 : count;
}

static int64_t count_before(const struct tree *node)
{
    return strtoll(text_or(annotation_of(node, GPUS_GATE), ""), NULL, 10);
}

static bool has_lost_sharing(struct pass *pass, const struct tree *node)
{
    return text_mentions(annotation_of(node, GPUS_GATE), SHARED) && !inventory_of(pass, node);
}

const char *gates_find_shortfall(struct pass *pass, const struct tree *node)
{
    int64_t now = count_gpus(pass, node), before = count_before(node);
    if (now >= before)
        return has_lost_sharing(pass, node) ? "its cards can no longer be shared (to accept that, "
                                              "remove its annotation " GPUS_GATE ")"
                                            : NULL;
    const struct tree *condition = condition_of(node, AGENT_CONDITION);
    bool has_cause =
        !words_contain(WORDS("", "Offered"), text_or(tree_text_at(condition, "reason"), ""));
    return arena_printf(pass->arena,
                        "it offers %" PRId64 " healthy GPUs, and had %" PRId64
                        " (%.300s%sto accept that, remove its annotation " GPUS_GATE ")",
                        now, before,
                        has_cause ? text_or(tree_text_at(condition, "message"), "") : "",
                        has_cause ? " Or, " : "");
}

/* The kubelet tells of a change only after some seconds, so at first the count is the old pod's. An
 * upgrade need not wait for that on a node that had no GPU. */
static void open_gate(struct pass *pass, const struct operand *plugin, const struct tree *pod,
                      const struct tree *node)
{
    const char *uid = tree_text_at(pod, "metadata.uid");
    bool has_nothing_to_lose = count_before(node) == 0 &&
                               annotation_of(plugin->live, LAST_GOOD_ANNOTATION) &&
                               !annotation_of(node, INVENTORY_ANNOTATION);
    if (!condition_holds(pod, "ContainersReady") || gates_find_shortfall(pass, node) ||
        !(has_nothing_to_lose ||
          pass_has_lasted(pass, pass->state->options->settle_ms, "serving %s", uid)))
        return;
    struct tree *patch = build(pass->arena, "{\"status\": {\"conditions\": [{\"type\": \"" GPUS_GATE
                                            "\", \"status\": \"True\"}]}}");
    put_text(pass->arena, patch, "metadata", "uid", uid);
    pass_patch(pass,
               arena_printf(pass->arena, "%s/status",
                            pass_path(pass, "", "pods", namespace_of(pod), name_of(pod))),
               KUBE_STRATEGIC_PATCH, patch);
}

void gates_update(struct pass *pass, const struct fleet *fleet)
{
    const struct operand *plugin = fleet_operand(fleet, ROLE_DEVICE_PLUGIN);
    FOR_EACH (pod, pass->pods) {
        if (!plugin || !is_controlled_by(*pod, plugin->live) || is_being_deleted(*pod) ||
            !tree_at(*pod, "spec.readinessGates") || condition_holds(*pod, GPUS_GATE))
            continue;
        const struct tree *node = pass_node_of(pass, *pod);
        if (node)
            open_gate(pass, plugin, *pod, node);
    }
}

/* The count follows a pod that is in service. It is slow to fall, since a fall may be the first
 * sign that the pod is being replaced. */
const char *gates_make_record(struct pass *pass, const struct fleet *fleet, const struct tree *node)
{
    const struct operand *plugin = fleet_operand(fleet, ROLE_DEVICE_PLUGIN);
    struct trees pods = pass_pods_on(pass, node);
    FOR_EACH (pod, pods) {
        if (!plugin || !is_controlled_by(*pod, plugin->live) || !condition_holds(*pod, "Ready") ||
            is_being_deleted(*pod))
            continue;
        if (gates_find_shortfall(pass, node) &&
            !pass_has_lasted(pass, pass->state->options->settle_ms, "fewer %s",
                             tree_text_at(*pod, "metadata.uid")))
            break;
        int64_t count = count_gpus(pass, node);
        return count > 0 ? arena_printf(pass->arena, "%" PRId64 "%s", count,
                                        sharing_slots_on(pass, node) > 1 ? SHARED : "")
                         : NULL;
    }
    return annotation_of(node, GPUS_GATE);
}
