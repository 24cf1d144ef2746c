#include "model/kind.h"

#include "base/text.h"
#include "model/budget.h"
#include "model/hold.h"
#include "model/node.h"
#include "model/storage.h"

#define STORAGE_GROUP "storage.k8s.io"

/* clang-format off */
const struct kind_info KINDS[KIND_COUNT] = {
    [KIND_NODE] = {"Node", "", "nodes", false,
        NEEDED_ALWAYS, sizeof(struct node), node_decode, NULL},
    [KIND_POD] = {"Pod", "", "pods", true,
        NEEDED_ALWAYS, sizeof(struct pod), pod_decode, pod_release_parts},
    [KIND_NAMESPACE] = {"Namespace", "", "namespaces", false,
        NEEDED_BY_SOME, sizeof(struct object), NULL, NULL},
    [KIND_CLAIM] = {"PersistentVolumeClaim", "", "persistentvolumeclaims", true,
        NEEDED_BY_SOME, sizeof(struct claim), claim_decode, NULL},
    [KIND_VOLUME] = {"PersistentVolume", "", "persistentvolumes", false,
        NEEDED_BY_SOME, sizeof(struct volume), volume_decode, NULL},
    [KIND_STORAGE_CLASS] = {"StorageClass", STORAGE_GROUP, "storageclasses", false,
        NEEDED_BY_SOME, sizeof(struct storage_class), storage_class_decode, NULL},
    [KIND_CSI_NODE] = {"CSINode", STORAGE_GROUP, "csinodes", false,
        NEEDED_BY_SOME, sizeof(struct csi_node), csi_node_decode, NULL},
    [KIND_CSI_DRIVER] = {"CSIDriver", STORAGE_GROUP, "csidrivers", false,
        NEEDED_BY_SOME, sizeof(struct csi_driver), csi_driver_decode, NULL},
    [KIND_CSI_CAPACITY] = {"CSIStorageCapacity", STORAGE_GROUP, "csistoragecapacities", true,
        NEEDED_BY_SOME, sizeof(struct csi_capacity), csi_capacity_decode, NULL},
    [KIND_ATTACHMENT] = {"VolumeAttachment", STORAGE_GROUP, "volumeattachments", false,
        NEEDED_BY_SOME, sizeof(struct attachment), attachment_decode, NULL},
    [KIND_BUDGET] = {"PodDisruptionBudget", "policy", "poddisruptionbudgets", true,
        NEEDED_BY_SOME, sizeof(struct budget), budget_decode, NULL},
    [KIND_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io", "priorityclasses", false,
        NEEDED_FOR_DRAFTS, sizeof(struct kept), kept_decode, NULL},
    [KIND_RUNTIME_CLASS] = {"RuntimeClass", "node.k8s.io", "runtimeclasses", false,
        NEEDED_FOR_DRAFTS, sizeof(struct kept), kept_decode, NULL},
    [KIND_LIMIT_RANGE] = {"LimitRange", "", "limitranges", true,
        NEEDED_FOR_DRAFTS, sizeof(struct kept), kept_decode, NULL},
    [KIND_HOLD] = {.name = "Hold", .size = sizeof(struct hold), .release = hold_release_parts},
};
/* clang-format on */

bool kind_in_group(const char *api_version, const char *group)
{
    if (!api_version)
        return true;
    const char *slash = strchr(api_version, '/');
    size_t length = slash ? (size_t)(slash - api_version) : 0;
    return length == strlen(group) && strncmp(api_version, group, length) == 0;
}

bool kind_of(const struct tree *tree, enum kind *ret)
{
    const char *name = tree_text_at(tree, "kind");
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        if (text_equal(name, KINDS[kind].name)) {
            *ret = kind;
            return kind_in_group(tree_text_at(tree, "apiVersion"), KINDS[kind].group);
        }
    }
    return false;
}

const char *kind_state_name(enum kind_state state)
{
    static const char *const names[] = {"ready",  "loading", "forbidden",
                                        "absent", "failing", "omitted"};
    return names[state];
}
