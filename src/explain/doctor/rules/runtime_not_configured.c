/* The container runtime does not hand GPUs and their libraries to containers. */
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"

#define SUMMARY "The container runtime is not set up for GPUs"
#define NO_HANDLER "it has no runtime of the name that the RuntimeClass asks for"
#define CONFIGURE                                                                                  \
    "Install the container toolkit on the node, run `nvidia-ctk runtime configure` against the "   \
    "file that the runtime really reads, and restart the runtime."
#define NO_LIBRARIES "containers start without the driver's libraries"
#define USE_RUNTIME                                                                                \
    "See that the node has the container toolkit, and the pod `runtimeClassName: nvidia`; or "     \
    "make that the node's default runtime "                                                        \
    "(`nvidia-ctk runtime configure --set-as-default`, then restart the runtime)."

/* clang-format off */
static const struct symptom SYMPTOMS[] = {
    {"no runtime for", NO_HANDLER, CONFIGURE},
    {"failed to find runtime handler", NO_HANDLER, CONFIGURE},
    {"RuntimeHandler", NO_HANDLER, CONFIGURE},
    {"nvidia-container-runtime: no such file", NO_HANDLER, CONFIGURE},
    {"nvidia-container-runtime\": executable file not found", NO_HANDLER, CONFIGURE},
    {"unresolvable CDI devices", "it finds no CDI spec for the cards",
     "Generate the spec on the node (`nvidia-ctk cdi generate`), and see that the runtime has CDI on."},
    {"libnvidia-ml.so.1: cannot open", NO_LIBRARIES, USE_RUNTIME},
    {"libcuda.so.1: cannot open", NO_LIBRARIES, USE_RUNTIME},
    {"could not load NVML", NO_LIBRARIES, USE_RUNTIME},
    {"ERROR_LIBRARY_NOT_FOUND", NO_LIBRARIES, USE_RUNTIME},
    {"Incompatible strategy detected", NO_LIBRARIES, USE_RUNTIME},
    {"Incompatible platform detected", NO_LIBRARIES, USE_RUNTIME},
    {"configure the NVIDIA Container Toolkit", NO_LIBRARIES, USE_RUNTIME},
    {"nvidia-smi\": executable file not found", NO_LIBRARIES, USE_RUNTIME},
    {"nvidia-smi\\\": executable file not found", NO_LIBRARIES, USE_RUNTIME},
    {"nvidia-smi: not found", NO_LIBRARIES, USE_RUNTIME},
    {"nvidia-smi: command not found", NO_LIBRARIES, USE_RUNTIME},
    {"Found no NVIDIA driver", NO_LIBRARIES, USE_RUNTIME},
    {"initialize NVML: Unknown Error", "containers lose their cards when systemd reloads",
     "Make the /dev/char links on the node (`nvidia-ctk system create-dev-char-symlinks "
     "--create-all`) or use CDI, and restart the pods."},
    {0},
};

/* Those that keep containerd's files in places of their own. */
static const struct distribution {
    const char *mark, *name, *config, *socket;
} DISTRIBUTIONS[] = {
    {"rke2", "RKE2", "/var/lib/rancher/rke2/agent/etc/containerd/config.toml.tmpl",
     "/run/k3s/containerd/containerd.sock"},
    {"k3s", "K3s", "/var/lib/rancher/k3s/agent/etc/containerd/config.toml.tmpl",
     "/run/k3s/containerd/containerd.sock"},
    {"k0s", "k0s", "/etc/k0s/containerd.d/nvidia.toml", "/run/k0s/containerd.sock"},
    {"microk8s", "MicroK8s", "/var/snap/microk8s/current/args/containerd-template.toml",
     "/var/snap/microk8s/common/run/containerd.sock"},
};
/* clang-format on */

static const struct distribution *find_distribution(const struct record *node)
{
    const char *version = record_label(node, "microk8s.io/cluster")
                              ? "microk8s"
                              : record_text(node, "status.nodeInfo.kubeletVersion");
    for (size_t i = 0; i < COUNT_OF(DISTRIBUTIONS); i++)
        if (text_mentions(version, DISTRIBUTIONS[i].mark))
            return &DISTRIBUTIONS[i];
    return NULL;
}

static struct finding *report_toolkit(struct doctor *doctor, const struct gpu_node *node,
                                      const struct part *toolkit)
{
    const struct distribution *distribution = find_distribution(node->record);
    const struct record *policy = stack_operator(doctor, toolkit->record);
    struct finding *finding = doctor_open(
        doctor, text_or(toolkit->record->owner, ""), SUMMARY ": the container toolkit %s.",
        toolkit->pod->ready ? "has set up a file that the runtime does not read" : "is failing");
    stack_blame(doctor, finding, node, toolkit->record);
    finding_blame(finding, toolkit->record->owner);
    if (!toolkit->pod->ready)
        clue_cite(doctor, finding, toolkit->record, NULL);

    const char *advice = doctor_text(
        doctor,
        "Set CONTAINERD_CONFIG and CONTAINERD_SOCKET under toolkit.env to the paths that %s uses.",
        distribution ? distribution->name : "this node's containerd");
    if (!distribution || !policy) {
        clue_advise(doctor, finding, toolkit->record, advice);
        return finding;
    }
    finding_advise(finding, "%s", advice);
    finding_command(finding,
                    operand_set_variables(doctor->inquiry, policy, "toolkit",
                                          WORDS("CONTAINERD_CONFIG", distribution->config,
                                                "CONTAINERD_SOCKET", distribution->socket)));
    return finding;
}

/* The node is set up, and this pod does not ask for the runtime. */
static void advise_runtime_class(struct doctor *doctor, struct finding *finding,
                                 const struct record *pod)
{
    struct owner owner = owner_of(doctor->arena, doctor->records, pod);
    finding_blame(finding, owner.ref);
    if (!record_at(pod, "spec.runtimeClassName") && record_at(owner.record, "spec.template") &&
        owner.record->kind != KIND_JOB &&
        records_find(doctor->records, KIND_RUNTIME_CLASS, "", "nvidia"))
        finding_command(finding,
                        operand_merge_text(doctor->inquiry, owner.record,
                                           "spec.template.spec.runtimeClassName", "nvidia"));
}

static void advise_setting_up(struct doctor *doctor, struct finding *finding,
                              const struct gpu_node *node, const struct record *pod)
{
    const struct record *policy = stack_operator(doctor, pod);
    const struct distribution *distribution = find_distribution(node->record);
    if (record_at(policy, "spec.toolkit.enabled") &&
        !tree_true_at(record_tree(policy), "spec.toolkit.enabled")) {
        finding_cite(finding, "%s has toolkit.enabled=false, so the runtime is left to the host",
                     policy->ref);
        finding_advise(finding, "Or set toolkit.enabled=true, and have the operator do it.");
    }
    if (distribution)
        finding_advise(finding,
                       "%s writes containerd's file anew as it starts: keep changes in %s.",
                       distribution->name, distribution->config);
    else if (text_mentions(record_text(node->record, "status.nodeInfo.osImage"), "talos"))
        finding_advise(finding, "On Talos the toolkit is a system extension, and the default "
                                "runtime is set in the machine configuration.");
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    struct clue clue;
    if (node->starting &&
        !(node->offers && tree_true_at(record_condition(node->record, AGENT_CONDITION), "status")))
        return NULL;
    bool has_clue = stack_find_clue(doctor, node, SYMPTOMS, &clue);
    const struct part *toolkit = stack_part(node, ROLE_TOOLKIT);
    const struct tree *stuck =
        toolkit && !toolkit->pod->ready ? clue_stuck_container(toolkit->record) : NULL;
    bool is_failing = stuck && text_equal(stuck->parent->key, "containerStatuses");
    bool is_unheeded = toolkit && toolkit->pod->ready && has_clue && !node->offers;

    if (is_unheeded || (is_failing && (has_clue || !node->offers))) {
        struct finding *finding = report_toolkit(doctor, node, toolkit);
        if (has_clue)
            finding_cite(finding, "%s, %s: %s", clue.pod->ref, clue.source, clue.line);
        return finding;
    }
    if (!has_clue)
        return NULL;
    struct finding *finding = stack_report_clue(doctor, node, &clue, SUMMARY);
    advise_runtime_class(doctor, finding, clue.pod);
    advise_setting_up(doctor, finding, node, clue.pod);
    return finding;
}

/* The API server refuses a pod whose RuntimeClass does not exist. */
static struct finding *on_shortfall(struct doctor *doctor, const struct shortfall *shortfall)
{
    const char *name = record_text(shortfall->maker, "spec.template.spec.runtimeClassName");
    if (!name || !text_mentions(shortfall->complaint, "RuntimeClass"))
        return NULL;
    const char *ref = ref_make(doctor->arena, KINDS[KIND_RUNTIME_CLASS].name, "", name);
    struct finding *finding = doctor_open(doctor, ref, SUMMARY ": %s does not exist.", ref);
    finding_blame(finding, ref);
    finding_blame(finding, shortfall->owner.ref);
    finding_cite(finding, "%s", shortfall->complaint);
    finding_advise(finding,
                   "Create that RuntimeClass, with the handler that the nodes' runtime has, "
                   "or remove runtimeClassName if that runtime is their default.");
    return finding;
}

const struct rule RULE_RUNTIME_NOT_CONFIGURED = {"runtime-not-configured", SEVERITY_NODE,
                                                 .on_node = on_node, .on_shortfall = on_shortfall,
                                                 .on_pod = stack_find_cause};
