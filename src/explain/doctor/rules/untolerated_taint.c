/* The pod would fit on a node, but for a taint there. */
#include "explain/doctor/rule.h"

/* A pod that wants no GPU is rightly kept off the GPU nodes and the control plane, unless there is
 * no other node that it selects. */
static bool is_rightly_kept_off(const struct patient *patient)
{
    return !patient->exam->device &&
           patient_closest(patient, 0, ~(unsigned)(OBSTACLE_TAINT | OBSTACLE_SELECTOR));
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct blocked_node *node =
        patient->exam->fits ? NULL : patient_closest(patient, OBSTACLE_TAINT, 0);
    if (!node || is_rightly_kept_off(patient))
        return NULL;
    struct finding *finding =
        patient_open(doctor, patient,
                     doctor_text(doctor, "%s would fit on %s, but does not tolerate its taint.",
                                 patient->owner.ref, node->host->name->text));
    patient_cite_node(doctor, finding, patient, node);
    patient_advise_fixes(doctor, finding, patient, node->host);
    return finding;
}

const struct rule RULE_UNTOLERATED_TAINT = {"untolerated-taint", SEVERITY_WORKLOAD,
                                            .on_pod = on_pod};
