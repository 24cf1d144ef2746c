#include "model/record/redact.h"

#include "format/json_writer.h"
#include "format/yaml_stream.h"
#include "model/gpu/vendor.h"
#include "model/object.h"
#include "model/queue/sources.h"

/* clang-format off */
static const struct tree_mask NOTHING[] = {{0}};
static const struct tree_mask METADATA[] = {
    {"name", NULL}, {"namespace", NULL}, {"uid", NULL}, {"resourceVersion", NULL},
    {"generation", NULL}, {"creationTimestamp", NULL}, {"deletionTimestamp", NULL},
    {"labels", NULL}, {"annotations", NULL}, {"ownerReferences", NULL}, {"finalizers", NULL}, {0}};
#define HEAD {"apiVersion", NULL}, {"kind", NULL}, {"metadata", METADATA}

static const struct tree_mask CONTAINER[] = {
    {"name", NULL}, {"image", NULL}, {"command", NULL}, {"args", NULL}, {"env", NULL},
    {"resources", NULL}, {"ports", NULL}, {"restartPolicy", NULL}, {0}};
static const struct tree_mask POD_SPEC[] = {
    {"containers", CONTAINER}, {"initContainers", CONTAINER}, {"ephemeralContainers", NOTHING},
    {"imagePullSecrets", NOTHING}, {"hostAliases", NOTHING}, {"dnsConfig", NOTHING},
    {"securityContext", NOTHING}, {"*", NULL}, {0}};
static const struct tree_mask CONTAINER_STATUS[] = {
    {"name", NULL}, {"state", NULL}, {"lastState", NULL}, {"ready", NULL}, {"restartCount", NULL},
    {"resources", NULL}, {"allocatedResources", NULL}, {0}};
static const struct tree_mask POD_STATUS[] = {
    {"phase", NULL}, {"reason", NULL}, {"message", NULL}, {"conditions", NULL}, {"resize", NULL},
    {"startTime", NULL}, {"nominatedNodeName", NULL}, {"resourceClaimStatuses", NULL},
    {"containerStatuses", CONTAINER_STATUS}, {"initContainerStatuses", CONTAINER_STATUS}, {0}};
static const struct tree_mask POD[] = {HEAD, {"spec", POD_SPEC}, {"status", POD_STATUS}, {0}};

static const struct tree_mask NODE_SPEC[] = {{"taints", NULL}, {"unschedulable", NULL}, {0}};
static const struct tree_mask NODE_INFO[] = {
    {"kernelVersion", NULL}, {"osImage", NULL}, {"kubeletVersion", NULL},
    {"containerRuntimeVersion", NULL}, {0}};
static const struct tree_mask NODE_STATUS[] = {
    {"capacity", NULL}, {"allocatable", NULL}, {"conditions", NULL}, {"nodeInfo", NODE_INFO}, {0}};
static const struct tree_mask NODE[] = {HEAD, {"spec", NODE_SPEC}, {"status", NODE_STATUS}, {0}};

static const struct tree_mask WORKLOAD_SPEC[] = {{"template", POD}, {"*", NULL}, {0}};
static const struct tree_mask WORKLOAD[] = {HEAD, {"spec", WORKLOAD_SPEC}, {"status", NULL}, {0}};
static const struct tree_mask CRON_SPEC[] = {{"jobTemplate", WORKLOAD}, {0}};
static const struct tree_mask CRON_JOB[] = {HEAD, {"spec", CRON_SPEC}, {0}};
static const struct tree_mask EVENT[] = {
    HEAD, {"involvedObject", NULL}, {"regarding", NULL}, {"type", NULL}, {"reason", NULL},
    {"message", NULL}, {"note", NULL}, {"lastTimestamp", NULL}, {"eventTime", NULL},
    {"deprecatedLastTimestamp", NULL}, {"series", NULL}, {0}};
static const struct tree_mask CLIENT[] = {{"service", NULL}, {0}};
static const struct tree_mask HOOK[] = {{"clientConfig", CLIENT}, {"*", NULL}, {0}};
static const struct tree_mask HOOKS[] = {HEAD, {"webhooks", HOOK}, {0}};
static const struct tree_mask ENDPOINT[] = {{"conditions", NULL}, {"targetRef", NULL}, {0}};
static const struct tree_mask ENDPOINTS[] = {HEAD, {"endpoints", ENDPOINT}, {0}};
static const struct tree_mask SERVICE_SPEC[] = {{"selector", NULL}, {"type", NULL}, {0}};
static const struct tree_mask SERVICE[] = {HEAD, {"spec", SERVICE_SPEC}, {0}};
static const struct tree_mask CONFIG_MAP[] = {HEAD, {"data", NULL}, {0}};
static const struct tree_mask GZIPPED_QUEUES[] = {{GZIPPED_QUEUES_KEY, NULL}, {0}};
static const struct tree_mask QUEUE_CONFIG[] = {
    HEAD, {"data", NULL}, {"binaryData", GZIPPED_QUEUES}, {0}};
static const struct tree_mask REVISION[] = {HEAD, {"revision", NULL}, {0}};
static const struct tree_mask QUEUED_SPEC[] = {{"podSets", NOTHING}, {"*", NULL}, {0}};
static const struct tree_mask QUEUED[] = {HEAD, {"spec", QUEUED_SPEC}, {"status", NULL}, {0}};
static const struct tree_mask OPERAND[] = {
    {"enabled", NULL}, {"enable", NULL}, {"env", NULL}, {"version", NULL}, {"config", NULL},
    {"strategy", NULL}, {"upgradePolicy", NULL}, {"tolerations", NULL},
    {"driver", OPERAND}, {"toolkit", OPERAND}, {"plugin", OPERAND}, {"cuda", OPERAND}, {0}};
static const struct tree_mask OPERANDS[] = {{"*", OPERAND}, {0}};
static const struct tree_mask OPERATOR[] = {HEAD, {"spec", OPERANDS}, {"status", NULL}, {0}};
static const struct tree_mask ANY[] = {HEAD, {"*", NULL}, {0}};

static const struct tree_mask *const MASKS[KIND_API_COUNT] = {
    [KIND_POD] = POD, [KIND_NODE] = NODE, [KIND_DEPLOYMENT] = WORKLOAD, [KIND_JOB] = WORKLOAD,
    [KIND_REPLICA_SET] = WORKLOAD, [KIND_STATEFUL_SET] = WORKLOAD, [KIND_DAEMON_SET] = WORKLOAD,
    [KIND_CRON_JOB] = CRON_JOB,
    [KIND_EVENT] = EVENT, [KIND_MUTATING_HOOKS] = HOOKS, [KIND_VALIDATING_HOOKS] = HOOKS,
    [KIND_ENDPOINTS] = ENDPOINTS, [KIND_SERVICE] = SERVICE,
    [KIND_REVISION] = REVISION, [KIND_KUEUE_WORKLOAD] = QUEUED,
    [KIND_CLUSTER_POLICY] = OPERATOR, [KIND_DEVICE_CONFIG] = OPERATOR};

/* The files in ConfigMaps that rules read, each known by a word in it. */
static const struct tree_mask PROFILE[] = {{"schedulerName", NULL}, {0}};
static const struct tree_mask SCHEDULER_FILE[] = {{"kind", NULL}, {"profiles", PROFILE}, {0}};
static const struct tree_mask SHARING_FILE[] = {{"sharing", NULL}, {0}};
static const struct tree_mask QUEUE[] = {{"name", NULL}, {"resources", NULL}, {"queues", QUEUE}, {0}};
static const struct tree_mask QUEUES_FILE[] = {{"partitions", QUEUE}, {0}};
static const struct tree_mask NODE_ENTRY[] = {{"name", NULL}, {"devicesplitcount", NULL}, {0}};
static const struct tree_mask HAMI_FILE[] = {{"nodeconfig", NODE_ENTRY}, {0}};
static const struct {
    const char *word;
    const struct tree_mask *mask;
} FILES[] = {{"KubeSchedulerConfiguration", SCHEDULER_FILE}, {"replicas", SHARING_FILE},
             {"partitions", QUEUES_FILE}, {"nodeconfig", HAMI_FILE}};

/* Those that are kept, beside the GPU vendors' own. */
static const char *const ANNOTATION_PREFIXES[] = {
    "berth.dev/", "hami.io/", "scheduling.", "pod-group-name",
    "gpu-fraction", "gpu-memory", "volcano.sh/node-vgpu-register",
    "volcano.sh/task-spec", "volcano.sh/queue-name", "yunikorn.apache.org/",
    "kubernetes.io/config.mirror", "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation", "machineconfiguration.openshift.io/desiredDrain",
    "machineconfiguration.openshift.io/lastAppliedDrain", "pv.kubernetes.io/bind-completed",
    "volume.kubernetes.io/selected-node", "volume.beta.kubernetes.io/storage-class",
    "topology.node.k8s.io/", "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "karpenter.sh/do-not-", "descheduler.alpha.kubernetes.io/", "volcano.sh/preemptable",
    "storageclass.kubernetes.io/", "storage.alpha.kubernetes.io/migrated-plugins", NULL};
static const char *const VARIABLES[] = {
    "COMPONENT", "CONFIG_FILE", "DEFAULT_CONFIG", "CONTAINERD_CONFIG", "CONTAINERD_SOCKET", NULL};
/* A word of a command line that holds one of these shows what the container is for. */
static const char *const PURPOSES[] = {
    "nvidia-validator", "nvidia-driver", "device-plugin", "feature-discovery", "labeller",
    "kube-scheduler", "/sys/module/amdgpu", "toolkit-ready", "driver-ready", "--config-file", NULL};
/* These hold whatever a driver likes. */
static const char *const OPAQUE_KEYS[] = {
    "parameters", "volumeAttributes", "options", "mountOptions", "gitRepo", NULL};
static const char *const ROUTINE_EVENTS[] = {
    "Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "SuccessfulCreate",
    "SuccessfulDelete", "ScalingReplicaSet", "Completed", NULL};
/* clang-format on */

#define EDIT_EACH(child, parent)                                                                   \
    for (struct tree *child = (parent)->first; child; child = child->next)

static void overwrite(struct tree *value, const char *text)
{
    *value = (struct tree){value->key, text, value->parent, value->next, .type = TREE_STRING};
}

static void blank_annotations(struct tree *annotations)
{
    EDIT_EACH (annotation, annotations) {
        const char *const *prefix = ANNOTATION_PREFIXES;
        while (*prefix && !text_starts_with(text_or(annotation->key, ""), *prefix))
            prefix++;
        if (!*prefix && !vendor_suffix(text_or(annotation->key, ""), &(enum vendor){0}))
            overwrite(annotation, "");
    }
}

static void blank_variables(struct tree *variables)
{
    EDIT_EACH (variable, variables) {
        struct tree *value = (struct tree *)tree_get(variable, "value");
        if (value && !words_contain(VARIABLES, tree_text_at(variable, "name")))
            overwrite(value, "");
    }
}

static void blank_command_line(struct tree *words)
{
    bool is_agent = tree_lists(words, "agent"), is_value = false;
    EDIT_EACH (word, words) {
        const char *text = text_or(word->text, "");
        const char *flag = is_agent ? "--roles" : "--scheduler-name";
        bool is_kept = is_value || words_contain(WORDS("scheduler", "agent"), text) ||
                       ((text_starts_with(text, flag) || text_starts_with(text, "--disable=")) &&
                        !strchr(text, ' ')) ||
                       text_equal(text, "--disable");
        is_value = text_equal(text, flag) || text_equal(text, "--disable");
        if (!is_kept)
            overwrite(word, text_or(text_mentions_any(text, PURPOSES), ""));
    }
}

static void blank_people(struct tree *subjects)
{
    EDIT_EACH (subject, subjects) {
        struct tree *name = (struct tree *)tree_get(subject, "name");
        if (name && !tree_is_at(subject, "kind", "ServiceAccount") &&
            !text_starts_with(text_or(name->text, ""), "system:"))
            overwrite(name, "");
    }
}

/* Maps whose keys are the user's own, and so mean nothing here. */
static bool is_keyed_by_user(const struct tree *map)
{
    return words_contain(WORDS("labels", "matchLabels", "nodeSelector"), map->key) &&
           !tree_get(map, "nodeSelectorTerms");
}

void redact_masked(struct tree *tree)
{
    for (const char *const *key = OPAQUE_KEYS; *key && tree->type == TREE_MAP; key++)
        tree_remove(tree, *key);
    EDIT_EACH (child, tree) {
        if (text_equal(child->key, "annotations"))
            blank_annotations(child);
        else if (text_equal(child->key, "env"))
            blank_variables(child);
        else if (text_equal(child->key, "command") || text_equal(child->key, "args"))
            blank_command_line(child);
        else if (text_equal(child->key, "subjects"))
            blank_people(child);
        else if (child->count > 0 && !is_keyed_by_user(child))
            redact_masked(child);
    }
}

/* The part of a ConfigMap's file that a rule reads, as JSON; or nothing. */
static const char *reduce_file(struct arena *arena, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const struct tree *file = strstr(text, FILES[i].word) ? yaml_parse_text(arena, text) : NULL;
        const struct tree *kept =
            file && file->type == TREE_MAP ? tree_prune(arena, file, FILES[i].mask) : NULL;
        if (tree_count(kept) > 0)
            return json_text(arena, kept);
    }
    return "";
}

static bool is_of_no_use(enum kind kind, const struct tree *tree)
{
    if (kind == KIND_EVENT)
        return words_contain(ROUTINE_EVENTS, tree_text_at(tree, "reason"));
    if (kind == KIND_LEASE)
        return tree_is_at(tree, "metadata.namespace", "kube-node-lease");
    return kind == KIND_REPLICA_SET && tree_int_at(tree, "spec.replicas", 1) == 0 &&
           tree_int_at(tree, "status.replicas", 0) == 0 && tree_get(tree, "status") &&
           object_controller(tree);
}

static struct tree *redact_config_map(struct arena *arena, const struct tree *tree)
{
    bool has_queues = words_contain(WORDS(OWN_QUEUES_NAME, YUNIKORN_QUEUES_NAME),
                                    tree_text_at(tree, "metadata.name"));
    struct tree *copy = tree_prune(arena, tree, has_queues ? QUEUE_CONFIG : CONFIG_MAP);
    struct tree *data = (struct tree *)tree_get(copy, "data");
    if (data)
        EDIT_EACH (file, data) /* the queue file stays whole, so that its line numbers hold */
            if (!has_queues || !text_equal(file->key, QUEUES_KEY))
                overwrite(file, reduce_file(arena, text_or(file->text, "")));
    return copy;
}

const struct tree_mask *redact_mask(enum kind kind)
{
    return MASKS[kind] ? MASKS[kind] : ANY;
}

const struct tree *redact(struct arena *arena, enum kind kind, const struct tree *tree)
{
    if (is_of_no_use(kind, tree))
        return NULL;

    struct tree *copy = text_equal(KINDS[kind].resource, KINDS[KIND_CONFIG_MAP].resource)
                            ? redact_config_map(arena, tree)
                            : tree_prune(arena, tree, redact_mask(kind));
    redact_masked(copy);
    return copy;
}
