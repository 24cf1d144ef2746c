/* The pod was bound to a node, and the kubelet there refused it. */
#include <inttypes.h>

#include "explain/blockers.h"
#include "explain/doctor/rejection.h"
#include "explain/doctor/rule.h"

static const char *advise(const char *reason, const char *message)
{
    if (text_equal(reason, "TopologyAffinityError"))
        return "The node's Topology Manager wants the pod's CPUs and devices on one NUMA node, "
               "which its scheduler cannot see. Use a NUMA-aware scheduler, keep small pods off "
               "these nodes, shrink the pod, or relax the kubelet's topologyManagerPolicy.";
    if (text_equal(reason, "SMTAlignmentError"))
        return "The node gives out only whole cores: ask for a multiple of its threads per core.";
    if (text_starts_with(reason, "OutOf"))
        return "The pod was bound to room that was taken. Remove any nodeName from its spec, and "
               "do not let two schedulers share these nodes.";
    if (text_mentions_any(message, WORDS("no healthy devices", "unregistered device")))
        return "The pod was admitted before the device plugin had registered, as after a reboot. "
               "Make it anew, and run it under a controller; drain nodes before they restart.";
    if (text_mentions(message, "number of devices unavailable"))
        return "The kubelet counts fewer free devices than the scheduler did. If no container on "
               "the node holds them, restart the kubelet there; then make the pod anew.";
    if (text_mentions(message, "greater than 1") || text_mentions(message, "too large"))
        return "The node shares its GPUs, and gives a container only one replica: ask for 1.";
    return "Mend what the kubelet's message names, and make the pod anew: a refused pod is never "
           "tried again.";
}

static void report(struct doctor *doctor, const struct pod *pod, const struct record *record)
{
    const struct host *host = cluster_node(doctor->cluster, pod->node_name->text);
    const char *reason = text_or(record_text(record, "status.reason"), "an error");
    const char *message = text_or(record_text(record, "status.message"), "");
    struct finding *finding =
        doctor_open(doctor, doctor_text(doctor, "%s %s", host->name->text, reason),
                    "The kubelet on %s refuses pods with %s.", host->name->text, reason);
    finding_blame(finding, records_of(doctor->records, &host->node->meta)->ref);
    finding_blame(finding, record->ref);
    doctor_add_victim(doctor, finding, record);
    if (!finding->is_new)
        return;

    finding_cite(finding, "%s: %s", record->ref, clue_clip(doctor->arena, message, message));
    const char *device = resources_accelerator(&pod->shape->resources);
    const char *holders = device ? blockers_holders(doctor->inquiry, host, device) : "";
    if (*holders)
        finding_cite(finding,
                     "it asks for %" PRId64 " %s; the node has %" PRId64
                     " free, and the rest are held by %s",
                     resources_named(&pod->shape->resources, device), device,
                     host_free_amount(host, device), holders);
    finding_advise(finding, "%s", advise(reason, message));
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (!pod || !rejection_still_matters(doctor, pod) ||
            report_find_affecting(doctor->report, (*record)->ref))
            continue;

        /* A node that has lost its devices refuses those that were bound for them. */
        const struct gpu_node *node = stack_node(&doctor->stack, pod->node_name);
        bool is_symptom =
            node && node->finding && !node->finding->needs_victim &&
            text_mentions_any(record_text(*record, "status.message"), WORDS("device", "gpu"));
        if (is_symptom)
            doctor_add_victim(doctor, node->finding, *record);
        else
            report(doctor, pod, *record);
    }
}

const struct rule RULE_ADMISSION_REJECTED = {"kubelet-admission-rejected", SEVERITY_WORKLOAD,
                                             .on_cluster = on_cluster};
