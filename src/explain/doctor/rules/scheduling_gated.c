/* A scheduling gate is not being lifted, and quota is not the reason. */
#include "explain/doctor/kueue.h"
#include "explain/doctor/rule.h"

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct pod *pod = patient->pod;
    if (pod->waiting->gates.count == 0)
        return NULL;
    if (!doctor_is_older(doctor, pod->meta.created_ms, MINUTES(5))) {
        patient->excuse = "it has a scheduling gate, and is new";
        return NULL;
    }

    AUTO_VEC struct text_list gates = {0};
    FOR_EACH (gate, pod->waiting->gates)
        VEC_PUSH(gates, symbol_text(*gate));
    const char *names = text_list_join(doctor->arena, &gates, 4);
    struct finding *finding =
        doctor_open(doctor, names, "Nothing lifts the scheduling gate %s.", names);
    finding_blame(finding, patient->record->ref);
    finding_blame(finding, patient->owner.ref);
    finding_cite(finding, "%s has been gated for %s, so no scheduler looks at it",
                 patient->record->ref, inquiry_age(doctor->inquiry, pod->meta.created_ms));

    const struct record *workload = kueue_find_workload(doctor, patient->record);
    if (workload)
        finding_cite(finding, "Kueue has reserved its quota in %s", workload->ref);
    TREE_FOR_EACH (check, record_at(workload, "status.admissionChecks"))
        if (!tree_is_at(check, "state", "Ready"))
            finding_cite(finding, "the admission check %s is %s",
                         text_or(tree_text_at(check, "name"), ""),
                         text_or(tree_text_at(check, "state"), "Pending"));

    finding_advise(finding, "Mend the controller that owns the gate. If what it guards is done or "
                            "no longer matters, lift it by hand.");
    finding_command(finding, kubectl_patch(doctor->inquiry, patient->record->ref, NULL,
                                           "{\"spec\":{\"schedulingGates\":null}}"));
    return finding;
}

const struct rule RULE_SCHEDULING_GATED = {"scheduling-gated", SEVERITY_WORKLOAD, .on_pod = on_pod};
