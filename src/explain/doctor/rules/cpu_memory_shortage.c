/* GPUs are free, but their nodes lack the CPU, memory or other room that the pod asks for. */
#include "explain/doctor/rule.h"

/* Pods that want no GPU, and without which there would be enough of what is short. */
static void blame_squatters(struct doctor *doctor, struct finding *finding,
                            const struct blocked_node *node)
{
    FOR_EACH (refusal, node->refusals) {
        const struct pod *largest = NULL;
        int64_t most = 0;
        wide all = 0;
        FOR_EACH (resident, node->host->residents) {
            const struct pod *pod = resident->pod;
            int64_t amount = resources_named(&pod->shape->resources, refusal->subject);
            if (pod->tied_to_node || resources_accelerator(&pod->shape->resources))
                continue;
            all += amount;
            if (amount > most ||
                (largest && amount == most && strcmp(pod->meta.key, largest->meta.key) < 0))
                largest = pod, most = amount;
        }
        if (largest && refusal_is_of_room(refusal) && all >= refusal->asked - refusal->free) {
            finding_blame(finding, inquiry_owner(doctor->inquiry, largest).ref);
            finding_advise(finding, "A taint on the GPU nodes would keep pods such as %s off them.",
                           largest->meta.key);
            return;
        }
    }
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct examination *exam = patient->exam;
    const struct blocked_node *node =
        exam->fits || !exam->device ? NULL : patient_closest(patient, OBSTACLE_CPU_MEMORY, 0);
    if (!node)
        return NULL;

    size_t nodes = 0;
    for (size_t i = 0; i < exam->survey.nodes.count; i++)
        nodes += exam->obstacles[i] == OBSTACLE_CPU_MEMORY;
    struct finding *finding = patient_open(
        doctor, patient,
        doctor_text(doctor, "%zu node%s the GPUs that %s needs free, but too little %s.", nodes,
                    nodes == 1 ? " has" : "s have", patient->owner.ref,
                    node->refusals.items[0].subject));
    patient_cite_node(doctor, finding, patient, node);
    patient_advise_fixes(doctor, finding, patient, NULL);
    if (finding->is_new)
        blame_squatters(doctor, finding, node);
    if (finding->fix.count == 0)
        finding_advise(finding, "Lower the pod's requests, or free room on those nodes.");
    return finding;
}

const struct rule RULE_CPU_MEMORY_SHORTAGE = {"cpu-memory-shortage", SEVERITY_WORKLOAD,
                                              .on_pod = on_pod};
