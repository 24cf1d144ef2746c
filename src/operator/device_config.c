/* AMD's kind of fleet, for clusters that keep their DeviceConfigs once AMD's controller goes. */
#include <libgen.h>

#include "net/clock.h"
#include "operator/covers.h"
#include "operator/state.h"

enum {
    USUAL_PORT = 5000,
    USUAL_LEASE_S = 15,
};

bool is_amds_controller(const struct tree *pod)
{
    return text_equal(label_of(pod, "app.kubernetes.io/part-of"), "amd-gpu") &&
           text_equal(label_of(pod, "control-plane"), "controller-manager");
}

/* A Lease outlives its holder, so it counts until it has been seen not to be renewed. */
static const char *find_amds_controller(struct pass *pass)
{
    FOR_EACH (pod, pass->pods)
        if (is_amds_controller(*pod))
            return arena_printf(pass->arena, "the pod %s/%s", namespace_of(*pod), name_of(*pod));
    struct trees leases = mirror_list(pass->state->sources[SOURCE_AMD_LEASE], pass->arena);
    FOR_EACH (lease, leases) {
        int64_t duration_ms =
            LESSER(tree_int_at(*lease, "spec.leaseDurationSeconds", USUAL_LEASE_S), INT32_MAX) *
            1000;
        bool is_ancient =
            clock_wall_ms() - tree_time_at(*lease, "spec.renewTime") > 4 * duration_ms;
        if (text_or(tree_text_at(*lease, "spec.holderIdentity"), NULL) && !is_ancient &&
            !pass_has_lasted(pass, duration_ms, "unrenewed %s",
                             tree_text_at(*lease, "metadata.resourceVersion")))
            return arena_printf(pass->arena, "the Lease %s/%s", namespace_of(*lease),
                                name_of(*lease));
    }
    return NULL;
}

static void identify(struct pass *pass, struct fleet *fleet)
{
    struct arena *arena = pass->arena;
    fleet->ns = namespace_of(fleet->object);
    fleet->id =
        arena_printf(arena, AMD_ID_PREFIX "%s", tree_text_at(fleet->object, "metadata.uid"));
    fleet->title = arena_printf(arena, "DeviceConfig %s/%s", fleet->ns, name_of(fleet->object));
    fleet->selector = tree_at(fleet->object, "spec.selector");
    fleet->tolerations = tree_at(fleet->object, "spec.devicePlugin.devicePluginTolerations");
    if (!fleet->selector)
        fleet->selector = build(arena, JSON({"feature.node.kubernetes.io/amd-gpu" : "true"}));

    const char *sign = find_amds_controller(pass);
    if (sign)
        fleet->refusal = (struct verdict){
            false, "AMDControllerRunning",
            arena_printf(arena, "berth leaves this alone while AMD's controller runs, as %s shows",
                         sign)};
}

/* Each of a role's fields is named by the role's stem and a common ending. */
static struct pod_design design_pod(struct pass *pass, const struct fleet *fleet,
                                    const struct tree *section, const char *stem)
{
    struct arena *arena = pass->arena;
    struct pod_design pod = {
        .image =
            text_or(tree_text_at(section, stem ? arena_printf(arena, "%sImage", stem) : "image"),
                    pass->state->options->agent_image),
        .pull_policy = tree_text_at(section, stem ? arena_printf(arena, "%sImagePullPolicy", stem)
                                                  : "imagePullPolicy"),
        .selector = tree_count(tree_get(section, "selector")) ? tree_get(section, "selector")
                                                              : fleet->selector,
        .tolerations =
            tree_get(section, stem ? arena_printf(arena, "%sTolerations", stem) : "tolerations"),
        .resources = tree_get(section, "resource"),
        .annotations = tree_get(section, "podAnnotations"),
        .uses_host_network = tree_true_at(section, "hostNetwork"),
    };
    if (text_or(tree_text_at(section, "imageRegistrySecret.name"), NULL)) {
        struct tree *secrets = build(arena, "[{}]");
        put_text(arena, secrets->first, "", "name",
                 tree_text_at(section, "imageRegistrySecret.name"));
        pod.pull_secrets = secrets;
    }
    return pod;
}

static bool is_berths_image(const struct pass *pass, const char *image)
{
    return text_equal(image, pass->state->options->agent_image) ||
           text_starts_with(basename(arena_strdup(pass->arena, image)), "berth");
}

/* AMD names a directory inside the kubelet's. */
static const struct tree *name_kubelet_directory(struct arena *arena, const char *inner)
{
    struct tree *arguments = build(arena, "[]");
    const char *outer = dirname(arena_strdup(arena, text_or(inner, "")));
    if (*outer == '/')
        append_text(arena, arguments, arena_printf(arena, "--kubelet-dir=%s", outer));
    return arguments;
}

static void add_role(struct pass *pass, struct fleet *fleet, enum role role,
                     const struct tree *section)
{
    static const char *const stems[ROLE_COUNT] = {"devicePlugin", "nodeLabeller", NULL};
    static const char *const endings[ROLE_COUNT] = {"device-plugin", "node-labeller",
                                                    "metrics-exporter"};
    /* They differ, since the pods may be on the host's network. */
    static const int64_t ports[ROLE_COUNT] = {9400, 9401, USUAL_PORT};
    struct arena *arena = pass->arena;
    const char *name = arena_printf(arena, "%s-%s", name_of(fleet->object), endings[role]);
    struct pod_design pod = design_pod(pass, fleet, section, stems[role]);
    pod.port = role == ROLE_EXPORTER ? tree_int_at(section, "port", ports[role]) : ports[role];
    if (role == ROLE_EXPORTER)
        fleet->service = pods_design_service(arena, name, pod.port, section);

    struct operand *operand;
    if (is_berths_image(pass, pod.image)) {
        pod.arguments = name_kubelet_directory(
            arena, tree_text_at(section, role == ROLE_EXPORTER ? "podResourceAPISocketPath"
                                                               : "kubeletSocketPath"));
        operand = pods_add_agent(pass, fleet, name, ROLE_BIT(role), &pod);
    } else {
        operand = amd_pods_add(pass, fleet, name, role, pod, section);
    }
    operand->policy = rollout_read_policy(tree_get(section, "upgradePolicy"));
    put_text(arena, operand->template, "metadata.labels", "daemonset-name", name_of(fleet->object));
}

static void design(struct pass *pass, struct fleet *fleet)
{
    const struct tree *plugin = tree_at(fleet->object, "spec.devicePlugin"),
                      *exporter = tree_at(fleet->object, "spec.metricsExporter");
    if (!tree_is_at(plugin, "enableDevicePlugin", "false"))
        add_role(pass, fleet, ROLE_DEVICE_PLUGIN, plugin);
    if (!tree_is_at(plugin, "enableNodeLabeller", "false"))
        add_role(pass, fleet, ROLE_LABELLER, plugin);
    if (tree_true_at(exporter, "enable"))
        add_role(pass, fleet, ROLE_EXPORTER, exporter);
}

/* AMD's controller owns the rest of the status, and would be fought over it. */
static void report_refusal(struct pass *pass, const struct fleet *fleet)
{
    struct tree *status = build(pass->arena, JSON({"conditions" : []}));
    TREE_FOR_EACH (condition, tree_at(fleet->object, "status.conditions"))
        if (!tree_is_at(condition, "type", "Adopted"))
            tree_append(status->first, NULL, tree_copy(pass->arena, condition));
    status_add_condition(pass, fleet, status, "Adopted", fleet->refusal);
    if (!covers(condition_of(fleet->object, "Adopted"), status->first->last))
        status_write(pass, fleet, status, "Adopted", fleet->refusal);
}

static void add_counts(struct pass *pass, const struct fleet *fleet, struct tree *status,
                       const char *key, enum role role)
{
    const struct operand *operand = fleet_operand(fleet, role);
    put_number(pass->arena, status, key, "nodesMatchingSelectorNumber",
               operand ? operand->desired : 0);
    put_number(pass->arena, status, key, "desiredNumber", operand ? operand->desired : 0);
    put_number(pass->arena, status, key, "availableNumber", operand ? operand->ready : 0);
}

static void report(struct pass *pass, const struct fleet *fleet)
{
    if (fleet->refusal.reason) {
        report_refusal(pass, fleet);
        return;
    }
    struct verdict summary = {true, "OperatorReady", ""};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct verdict verdict = status_of_role(pass, fleet, role);
        if (summary.is_ready && (!verdict.is_ready || (!*summary.message && *verdict.message)))
            summary = (struct verdict){
                verdict.is_ready, verdict.is_ready ? summary.reason : verdict.reason,
                arena_printf(pass->arena, "%s: %s", ROLE_NAMES[role], verdict.message)};
    }

    struct tree *status = build(pass->arena, "{}");
    put_number(pass->arena, status, "", "observedGeneration",
               tree_int_at(fleet->object, "metadata.generation", 0));
    add_counts(pass, fleet, status, "devicePlugin", ROLE_DEVICE_PLUGIN);
    add_counts(pass, fleet, status, "metricsExporter", ROLE_EXPORTER);
    status_add_condition(pass, fleet, status, "Ready", summary);
    status_add_condition(pass, fleet, status, "Adopted",
                         (struct verdict){true, "Adopted", "berth's operator runs it"});
    status_add_condition(pass, fleet, status, "Conflict", status_of_conflicts(pass, fleet));
    status_add_condition(pass, fleet, status, "FieldsIgnored", amd_fields_judge(pass, fleet));
    status_write(pass, fleet, status, "Ready", summary);
}

/* It gets no finalizer of berth's, since it may well outlive berth. */
const struct fleet_kind DEVICE_CONFIG = {
    .name = "DeviceConfig",
    .group = "amd.com",
    .resource = "deviceconfigs",
    .source = SOURCE_DEVICE_CONFIGS,
    .finalizer = "amd.node.kubernetes.io/deviceconfig-finalizer",
    .identify = identify,
    .design = design,
    .report = report,
};
