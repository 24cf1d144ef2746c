/* The pod asks for more GPUs, or more of one, than any node has even when it is empty. */
#include "explain/doctor/rule.h"

/* The node that comes closest, if every one that has such GPUs has too few. */
static const struct blocked_node *find_largest(const struct patient *patient)
{
    unsigned unsuitable = OBSTACLE_GPUS_SMALL | OBSTACLE_GPUS_NONE;
    return patient_closest(patient, 0, ~unsuitable)
               ? NULL
               : patient_closest(patient, OBSTACLE_GPUS_SMALL, ~(unsigned)OBSTACLE_GPUS_NONE);
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct pod *pod = patient->pod;
    const struct blocked_node *node = find_largest(patient);
    if (!node && !pod->shape->gpus.unreadable)
        return NULL;

    struct finding *finding =
        patient_open(doctor, patient,
                     doctor_text(doctor, "%s asks for more than any %s has, even when empty.",
                                 patient->owner.ref, node ? "node" : "card"));
    if (node)
        patient_cite_node(doctor, finding, patient, node);
    else
        finding_cite(finding, "%s", pod->meta.fault.text);
    patient_advise_fixes(doctor, finding, patient, NULL);
    if (node)
        finding_advise(finding,
                       "A pod runs on one node: to use more, split the work into several pods.");
    else if (finding->fix.count == 0)
        finding_advise(finding, "Write the amount as a plain number that a card can meet.");
    return finding;
}

const struct rule RULE_REQUEST_TOO_LARGE = {"request-too-large", SEVERITY_WORKLOAD,
                                            .on_pod = on_pod};
