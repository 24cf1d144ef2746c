/* The pod's selector, affinity or choice of card matches no node that could ever run it. */
#include "explain/doctor/rule.h"

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    unsigned unsuitable = OBSTACLE_SELECTOR | OBSTACLE_GPUS_NONE | OBSTACLE_GPUS_SMALL;
    if (patient_closest(patient, 0, ~unsuitable))
        return NULL;
    const struct blocked_node *node = patient_closest(patient, OBSTACLE_SELECTOR, 0);
    if (!node && !(node = patient_closest(patient, OBSTACLE_SELECTOR, ~unsuitable)))
        return NULL;

    struct finding *finding = patient_open(
        doctor, patient,
        doctor_text(doctor, "%s selects no node that could run it.", patient->owner.ref));
    patient_cite_node(doctor, finding, patient, node);
    patient_advise_fixes(doctor, finding, patient, NULL);
    if (finding->fix.count == 0)
        finding_advise(finding,
                       "Select what the nodes have, or add a node of the kind that it selects.");
    return finding;
}

const struct rule RULE_NODE_SELECTOR_MISMATCH = {"node-selector-mismatch", SEVERITY_WORKLOAD,
                                                 .on_pod = on_pod};
