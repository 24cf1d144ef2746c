#include "model/kind.h"

#include "base/text.h"
#include "model/budget.h"
#include "model/gang/group.h"
#include "model/hold.h"
#include "model/node.h"
#include "model/numa/topology.h"
#include "model/queue/sources.h"
#include "model/quota/quota.h"
#include "model/storage.h"

#define STORAGE_GROUP "storage.k8s.io"
#define ADMISSION_GROUP "admissionregistration.k8s.io"
#define RBAC_GROUP "rbac.authorization.k8s.io"
#define DRA_GROUP "resource.k8s.io"
#define DRA_VERSIONS "v1,v1beta2,v1beta1"
#define KUEUE_GROUP "kueue.x-k8s.io"
#define KUEUE_VERSIONS "v1beta2,v1beta1"

/* clang-format off */
#define RECORD(...) {__VA_ARGS__, 0, NULL, NULL, NULL}

const struct kind_info KINDS[KIND_COUNT] = {
    [KIND_NODE] = {"Node", "", "nodes", false,
        NEEDED_ALWAYS, "v1", sizeof(struct node), node_decode, NULL, NULL},
    [KIND_POD] = {"Pod", "", "pods", true,
        NEEDED_ALWAYS, "v1", sizeof(struct pod), pod_decode, pod_release_parts, NULL},
    [KIND_NAMESPACE] = {"Namespace", "", "namespaces", false,
        NEEDED_BY_SOME, "v1", sizeof(struct tenant), tenant_decode, NULL, NULL},
    [KIND_CLAIM] = {"PersistentVolumeClaim", "", "persistentvolumeclaims", true,
        NEEDED_BY_SOME, "v1", sizeof(struct claim), claim_decode, NULL, NULL},
    [KIND_VOLUME] = {"PersistentVolume", "", "persistentvolumes", false,
        NEEDED_BY_SOME, "v1", sizeof(struct volume), volume_decode, NULL, NULL},
    [KIND_STORAGE_CLASS] = {"StorageClass", STORAGE_GROUP, "storageclasses", false,
        NEEDED_BY_SOME, "v1", sizeof(struct storage_class), storage_class_decode, NULL, NULL},
    [KIND_CSI_NODE] = {"CSINode", STORAGE_GROUP, "csinodes", false,
        NEEDED_BY_SOME, "v1", sizeof(struct csi_node), csi_node_decode, NULL, NULL},
    [KIND_CSI_DRIVER] = {"CSIDriver", STORAGE_GROUP, "csidrivers", false,
        NEEDED_BY_SOME, "v1", sizeof(struct csi_driver), csi_driver_decode, NULL, NULL},
    [KIND_CSI_CAPACITY] = {"CSIStorageCapacity", STORAGE_GROUP, "csistoragecapacities", true,
        NEEDED_BY_SOME, "v1", sizeof(struct csi_capacity), csi_capacity_decode, NULL, NULL},
    [KIND_ATTACHMENT] = {"VolumeAttachment", STORAGE_GROUP, "volumeattachments", false,
        NEEDED_BY_SOME, "v1", sizeof(struct attachment), attachment_decode, NULL, NULL},
    [KIND_BUDGET] = {"PodDisruptionBudget", "policy", "poddisruptionbudgets", true,
        NEEDED_BY_SOME, "v1", sizeof(struct budget), budget_decode, NULL, NULL},
    [KIND_QUOTA] = {"ResourceQuota", "", "resourcequotas", true,
        NEEDED_BY_SOME, "v1", sizeof(struct quota), quota_decode, NULL, NULL},
    [KIND_OWN_QUEUES] = {"ConfigMap", "", "configmaps", true,
        NEEDED_BY_SOME, "v1", sizeof(struct queue_config), queue_config_decode,
        queue_config_release_parts, OWN_QUEUES_NAME},
    [KIND_YUNIKORN_QUEUES] = {"ConfigMap", "", "configmaps", true,
        NEEDED_BY_SOME, "v1", sizeof(struct queue_config), queue_config_decode,
        queue_config_release_parts, YUNIKORN_QUEUES_NAME},
    [KIND_VOLCANO_GROUP] = {"PodGroup", "scheduling.volcano.sh", "podgroups", true,
        NEEDED_BY_SOME, "v1beta1", sizeof(struct pod_group), pod_group_decode, NULL, NULL},
    [KIND_PLUGINS_GROUP] = {"PodGroup", "scheduling.x-k8s.io", "podgroups", true,
        NEEDED_BY_SOME, "v1alpha1", sizeof(struct pod_group), pod_group_decode, NULL, NULL},
    [KIND_TOPOLOGY] = {"NodeResourceTopology", TOPOLOGY_GROUP, "noderesourcetopologies", false,
        NEEDED_BY_SOME, "v1alpha2", sizeof(struct numa_topology), numa_topology_decode,
        NULL, NULL},
    [KIND_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io", "priorityclasses", false,
        NEEDED_FOR_DRAFTS, "v1", sizeof(struct kept), kept_decode, NULL, NULL},
    [KIND_RUNTIME_CLASS] = {"RuntimeClass", "node.k8s.io", "runtimeclasses", false,
        NEEDED_FOR_DRAFTS, "v1", sizeof(struct kept), kept_decode, NULL, NULL},
    [KIND_LIMIT_RANGE] = {"LimitRange", "", "limitranges", true,
        NEEDED_FOR_DRAFTS, "v1", sizeof(struct kept), kept_decode, NULL, NULL},

    [KIND_DEPLOYMENT] = RECORD("Deployment", "apps", "deployments", true, NEEDED_FOR_DRAFTS, "v1"),
    [KIND_REPLICA_SET] = RECORD("ReplicaSet", "apps", "replicasets", true, NEEDED_FOR_WHY, "v1"),
    [KIND_STATEFUL_SET] = RECORD("StatefulSet", "apps", "statefulsets", true, NEEDED_FOR_WHY, "v1"),
    [KIND_DAEMON_SET] = RECORD("DaemonSet", "apps", "daemonsets", true, NEEDED_FOR_WHY, "v1"),
    [KIND_JOB] = RECORD("Job", "batch", "jobs", true, NEEDED_FOR_WHY, "v1"),
    [KIND_CRON_JOB] = RECORD("CronJob", "batch", "cronjobs", true, NEEDED_FOR_DEPENDENTS, "v1"),
    [KIND_KAI_GROUP] = RECORD("PodGroup", "scheduling.run.ai", "podgroups", true,
        NEEDED_FOR_WHY, "v2alpha2"),
    [KIND_REVISION] = RECORD("ControllerRevision", "apps", "controllerrevisions", true,
        NEEDED_FOR_DOCTOR, "v1"),
    [KIND_EVENT] = RECORD("Event", "", "events", true, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_CONFIG_MAP] = RECORD("ConfigMap", "", "configmaps", true, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_SERVICE] = RECORD("Service", "", "services", true, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_ENDPOINTS] = RECORD("EndpointSlice", "discovery.k8s.io", "endpointslices", true,
        NEEDED_FOR_DOCTOR, "v1"),
    [KIND_LEASE] = RECORD("Lease", "coordination.k8s.io", "leases", true, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_MUTATING_HOOKS] = RECORD("MutatingWebhookConfiguration", ADMISSION_GROUP,
        "mutatingwebhookconfigurations", false, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_VALIDATING_HOOKS] = RECORD("ValidatingWebhookConfiguration", ADMISSION_GROUP,
        "validatingwebhookconfigurations", false, NEEDED_FOR_DOCTOR, "v1"),
    [KIND_CLUSTER_ROLE] = RECORD("ClusterRole", RBAC_GROUP, "clusterroles", false,
        NEEDED_FOR_DOCTOR, "v1"),
    [KIND_CLUSTER_BINDING] = RECORD("ClusterRoleBinding", RBAC_GROUP, "clusterrolebindings", false,
        NEEDED_FOR_DOCTOR, "v1"),
    [KIND_DEVICE_CLASS] = RECORD("DeviceClass", DRA_GROUP, "deviceclasses", false,
        NEEDED_FOR_DOCTOR, DRA_VERSIONS),
    [KIND_DEVICE_CLAIM] = RECORD("ResourceClaim", DRA_GROUP, "resourceclaims", true,
        NEEDED_FOR_DOCTOR, DRA_VERSIONS),
    [KIND_DEVICE_TEMPLATE] = RECORD("ResourceClaimTemplate", DRA_GROUP, "resourceclaimtemplates",
        true, NEEDED_FOR_DOCTOR, DRA_VERSIONS),
    [KIND_DEVICE_SLICE] = RECORD("ResourceSlice", DRA_GROUP, "resourceslices", false,
        NEEDED_FOR_DOCTOR, DRA_VERSIONS),
    [KIND_CLUSTER_POLICY] = RECORD("ClusterPolicy", "nvidia.com", "clusterpolicies", false,
        NEEDED_FOR_DOCTOR, "v1"),
    [KIND_DEVICE_CONFIG] = RECORD("DeviceConfig", "amd.com", "deviceconfigs", true,
        NEEDED_FOR_DOCTOR, "v1alpha1"),
    [KIND_VOLCANO_QUEUE] = RECORD("Queue", "scheduling.volcano.sh", "queues", false,
        NEEDED_FOR_DOCTOR, "v1beta1"),
    [KIND_ELASTIC_QUOTA] = RECORD("ElasticQuota", "scheduling.x-k8s.io", "elasticquotas", true,
        NEEDED_FOR_DOCTOR, "v1alpha1"),
    [KIND_KUEUE_WORKLOAD] = RECORD("Workload", KUEUE_GROUP, "workloads", true,
        NEEDED_FOR_DOCTOR, KUEUE_VERSIONS),
    [KIND_LOCAL_QUEUE] = RECORD("LocalQueue", KUEUE_GROUP, "localqueues", true,
        NEEDED_FOR_DOCTOR, KUEUE_VERSIONS),
    [KIND_CLUSTER_QUEUE] = RECORD("ClusterQueue", KUEUE_GROUP, "clusterqueues", false,
        NEEDED_FOR_DOCTOR, KUEUE_VERSIONS),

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

bool kind_identify(const struct tree *tree, enum kind *ret)
{
    const char *name = tree_text_at(tree, "kind"), *version = tree_text_at(tree, "apiVersion");
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        if (text_equal(name, KINDS[kind].name) &&
            (!KINDS[kind].only_name || tree_is_at(tree, "metadata.name", KINDS[kind].only_name)) &&
            (kind_in_group(version, KINDS[kind].group) ||
             (kind == KIND_EVENT && kind_in_group(version, "events.k8s.io")))) {
            *ret = kind;
            return true;
        }
    }
    return false;
}

bool kind_of(const struct tree *tree, enum kind *ret)
{
    return kind_identify(tree, ret) && *ret < KIND_TYPED_COUNT;
}

const char *kind_field_selector(enum kind kind)
{
    return kind == KIND_OWN_QUEUES        ? "metadata.name=" OWN_QUEUES_NAME
           : kind == KIND_YUNIKORN_QUEUES ? "metadata.name=" YUNIKORN_QUEUES_NAME
                                          : NULL;
}

const char *kind_label(enum kind kind)
{
    static const char *const labels[KIND_API_COUNT] = {
        [KIND_OWN_QUEUES] = "configmaps/" OWN_QUEUES_NAME,
        [KIND_YUNIKORN_QUEUES] = "configmaps/" YUNIKORN_QUEUES_NAME,
        [KIND_VOLCANO_GROUP] = "podgroups.scheduling.volcano.sh",
        [KIND_PLUGINS_GROUP] = "podgroups.scheduling.x-k8s.io",
    };
    return text_or(labels[kind], KINDS[kind].resource);
}

bool kind_is_custom(enum kind kind)
{
    return kind == KIND_TOPOLOGY ||
           (strchr(KINDS[kind].group, '.') && !text_ends_with(KINDS[kind].group, ".k8s.io"));
}

const char *kind_state_name(enum kind_state state)
{
    static const char *const names[] = {"ready",   "loading", "forbidden", "absent",
                                        "failing", "omitted", "partial"};
    return names[state];
}
