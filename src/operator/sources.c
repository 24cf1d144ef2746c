/* What the operator watches, and how much of it is kept. */
#include "model/gpu/vendor.h"
#include "model/object.h"
#include "operator/state.h"

#define MASK(...) ((const struct tree_mask[]){__VA_ARGS__, {0}})
#define ALL(key)                                                                                   \
    {                                                                                              \
        key, NULL                                                                                  \
    }

/* clang-format off */
static const struct tree_mask CONDITION[] = {ALL("type"), ALL("status"), ALL("reason"), ALL("message"), {0}};
static const struct tree_mask OWN[] = {ALL("berth.dev/*"), {0}};
static const struct tree_mask GPUS[] = {EACH_VENDOR(VENDOR_KEYS) {0}};

static const struct tree_mask *const NODE = MASK(
    {"metadata", MASK(ALL("name"), ALL("labels"), {"annotations", OWN})},
    {"spec", MASK(ALL("taints"))},
    {"status", MASK({"allocatable", GPUS}, {"conditions", CONDITION})});

static const struct tree_mask CONTAINER[] = {ALL("name"), ALL("resources"), ALL("restartPolicy"), {0}};
static const struct tree_mask *const POD = MASK(
    {"metadata", MASK(ALL("name"), ALL("namespace"), ALL("uid"), ALL("labels"), ALL("ownerReferences"),
                      ALL("deletionTimestamp"), {"annotations", OWN})},
    {"spec", MASK(ALL("nodeName"), ALL("readinessGates"), {"initContainers", CONTAINER}, {"containers", CONTAINER})},
    {"status", MASK({"conditions", CONDITION}, {"containerStatuses", MASK(ALL("state"), ALL("restartCount"))})});
/* clang-format on */

static bool asks_for_gpus(const struct tree *containers)
{
    TREE_FOR_EACH (container, containers)
        for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
            if (tree_get(tree_at(container, "resources.limits"), VENDORS[vendor].count))
                return true;
    return false;
}

/* Those of an adopted DaemonSet have only AMD's label. */
static bool matters(const struct tree *pod)
{
    if (words_contain(WORDS("Succeeded", "Failed"), text_or(tree_text_at(pod, "status.phase"), "")))
        return false;
    return label_of(pod, FLEET_LABEL) || label_of(pod, "daemonset-name") ||
           is_amds_controller(pod) || asks_for_gpus(tree_at(pod, "spec.containers")) ||
           asks_for_gpus(tree_at(pod, "spec.initContainers"));
}

static bool could_be_ours(const struct tree *object)
{
    return label_of(object, FLEET_LABEL) ||
           tree_is_at(object_controller(object), "kind", DEVICE_CONFIG.name) ||
           text_mentions_any(name_of(object), WORDS("berth-", "-device-plugin", "-node-labeller",
                                                    "-metrics-exporter"));
}

void sources_start(struct operator_state *state, loop_callback *on_change)
{
    const struct mirror_options sources[SOURCE_COUNT] = {
        [SOURCE_FLEETS] = {GPU_FLEET.group, FLEET_VERSION, .resource = GPU_FLEET.resource},
        [SOURCE_NODES] = {"", .resource = "nodes", .mask = NODE},
        [SOURCE_PODS] = {"", .resource = "pods", .mask = POD, .keeps = matters},
        [SOURCE_DAEMON_SETS] = {"apps", .resource = "daemonsets", .keeps = could_be_ours},
        [SOURCE_SERVICES] = {"", .resource = "services", .keeps = could_be_ours},
        [SOURCE_SCHEDULER] = {"apps", .resource = "deployments", .ns = state->options->ns,
                              .field_selector = "metadata.name=" SCHEDULER_NAME},
        [SOURCE_WEBHOOK] = {"admissionregistration.k8s.io",
                            .resource = "mutatingwebhookconfigurations",
                            .field_selector = "metadata.name=" WEBHOOK_NAME},
        [SOURCE_DEVICE_CONFIGS] = {DEVICE_CONFIG.group, FLEET_VERSION,
                                   .resource = DEVICE_CONFIG.resource},
        [SOURCE_AMD_LEASE] = {"coordination.k8s.io", .resource = "leases",
                              .field_selector = "metadata.name=gpu.amd.com"},
    };
    enum source end = state->options->serves_device_configs ? SOURCE_COUNT : SOURCE_DEVICE_CONFIGS;
    for (enum source source = 0; source < end; source++) {
        struct mirror_options options = sources[source];
        options.on_change = on_change;
        options.context = state;
        state->sources[source] = mirror_start(state->client, options);
    }
}
