/* The kernel driver is not loaded, or does not match its libraries. */
#include "explain/doctor/rule.h"

#define SUMMARY "The GPU driver is not working"
#define NOT_LOADED "its kernel module is not loaded"
#define LOAD_IT                                                                                    \
    "Install the driver on the node and load its module (dmesg says why that fails), or let the "  \
    "vendor's operator manage the driver."
#define NO_BUILD "its module cannot be built for the node's kernel"
#define MATCH_KERNEL                                                                               \
    "Use a driver version that supports this kernel, a precompiled driver, or a kernel whose "     \
    "headers are still published."

/* clang-format off */
static const struct symptom SYMPTOMS[] = {
    {"bound to nouveau", "nouveau owns the cards",
     "Blacklist nouveau on the node (`blacklist nouveau` in /etc/modprobe.d), rebuild the "
     "initramfs and reboot."},
    {"bound to vfio", "vfio-pci owns the cards", "Unbind the cards from vfio-pci and reboot."},
    {"driver/library version mismatch", "its libraries no longer match the loaded module",
     "Reboot the node to load the new module, and keep the driver's packages out of automatic "
     "upgrades."},
    {"rejected by service", "Secure Boot refuses its module",
     "Sign the module and enrol the key, use a signed precompiled driver, or turn Secure Boot off."},
    {"Could not resolve Linux kernel version", NO_BUILD, MATCH_KERNEL},
    {"Unable to locate package linux-", NO_BUILD, MATCH_KERNEL},
    {"building kernel modules", NO_BUILD, MATCH_KERNEL},
    {"Unable to load the kernel module", NOT_LOADED, LOAD_IT},
    {"driver is not loaded", NOT_LOADED, LOAD_IT},
    {"driver not loaded", NOT_LOADED, LOAD_IT},
    {"DRIVER_NOT_LOADED", NOT_LOADED, LOAD_IT},
    {"couldn't communicate with the NVIDIA driver", NOT_LOADED, LOAD_IT},
    {"/dev/nvidiactl: no such file", NOT_LOADED, LOAD_IT},
    {"GPU driver been set up", NOT_LOADED, LOAD_IT},
    {"load library failed", NOT_LOADED, LOAD_IT},
    {"amdgpu driver unavailable", NOT_LOADED, LOAD_IT},
    {"/dev/kfd: no such file", NOT_LOADED, LOAD_IT},
    {"/sys/class/kfd: no such file", NOT_LOADED, LOAD_IT},
    {"Module amdgpu not found", NOT_LOADED, LOAD_IT},
    {0},
};
/* clang-format on */

static bool waits_for_module(const struct part *part)
{
    const struct tree *container = clue_stuck_spec(part->record);
    return tree_at(clue_stuck_container(part->record), "state.running") &&
           (text_equal(container_variable(container, "COMPONENT"), "driver") ||
            container_mentions(container, WORDS("/sys/module/amdgpu", "driver-ready",
                                                "driver-validation", "driver-init")));
}

/* While a part crashes, those that wait are waiting for that one. */
static const struct part *find_waiting(const struct gpu_node *node)
{
    const struct part *waiting = NULL;
    FOR_EACH (part, node->parts) {
        if (part->pod->ready || part->purpose.role > ROLE_PLUGIN ||
            part->purpose.role < ROLE_DRIVER)
            continue;
        if (!waits_for_module(part) && clue_restarts(part->record) > 0)
            return NULL;
        if (!waiting && waits_for_module(part))
            waiting = part;
    }
    return waiting;
}

/* Some clouds install the driver from an init container of the plugin's pod. */
static const struct part *find_installer(const struct gpu_node *node)
{
    FOR_EACH (part, node->parts)
        if (part->purpose.role == ROLE_PLUGIN &&
            container_mentions(clue_stuck_spec(part->record), WORDS("-installer")))
            return part;
    return stack_part(node, ROLE_DRIVER);
}

static struct finding *report_pod(struct doctor *doctor, const struct gpu_node *node,
                                  const struct part *driver)
{
    const char *reason = tree_text_at(clue_stuck_container(driver->record), "state.waiting.reason");
    bool lacks_image = text_mentions(reason, "image");
    struct finding *finding = doctor_open(
        doctor, doctor_text(doctor, "%s %d", text_or(driver->record->owner, ""), lacks_image),
        SUMMARY ": the pod that installs it %s.",
        lacks_image ? "cannot pull its image" : "is not ready");
    stack_blame(doctor, finding, node, driver->record);
    clue_cite(doctor, finding, driver->record, NULL);
    if (lacks_image) {
        finding_advise(
            finding, "Choose a driver version that is published for %s.",
            text_or(record_text(node->record, "status.nodeInfo.osImage"), "the node's system"));
    } else {
        clue_advise(doctor, finding, driver->record,
                    "Mend what stops the driver's pod; everything else waits for it.");
    }
    return finding;
}

static struct finding *report_absence(struct doctor *doctor, const struct gpu_node *node)
{
    const struct part *waiting = find_waiting(node);
    const char *label = stack_missing_module_label(doctor, node);
    if (!waiting && !label)
        return NULL;
    struct finding *finding = doctor_open(doctor, NOT_LOADED, SUMMARY ": " NOT_LOADED ".");
    stack_blame(doctor, finding, node, waiting ? waiting->record : NULL);
    if (waiting)
        clue_cite(doctor, finding, waiting->record, NULL);
    else
        finding_cite(finding, "%s lacks %s, which is set once the module is loaded",
                     node->record->ref, label);
    finding_advise(finding, LOAD_IT);
    return finding;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    struct clue clue;
    if (node->starting)
        return NULL;
    if (stack_find_clue(doctor, node, SYMPTOMS, &clue))
        return stack_report_clue(doctor, node, &clue, SUMMARY);

    const struct part *driver = find_installer(node);
    if (driver && !driver->pod->ready && (!node->offers || clue_restarts(driver->record) > 1))
        return report_pod(doctor, node, driver);
    return node->offers || (driver && driver->pod->ready) ? NULL : report_absence(doctor, node);
}

const struct rule RULE_DRIVER_NOT_READY = {"driver-not-ready", SEVERITY_NODE, .on_node = on_node,
                                           .on_pod = stack_find_cause};
