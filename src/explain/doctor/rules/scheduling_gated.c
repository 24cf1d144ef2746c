/* A scheduling gate is not being lifted, and quota is not the reason. */
#include "explain/doctor/kueue.h"
#include "explain/doctor/rule.h"

/* The Deployment of Kueue's controller, if it has no ready pod. */
static const struct record *find_stopped_kueue(const struct doctor *doctor)
{
    FOR_EACH (workload, doctor->records->of[KIND_DEPLOYMENT]) {
        const struct tree *first =
            tree_first(record_at(*workload, "spec.template.spec.containers"));
        if (text_mentions(tree_text_at(first, "image"), "/kueue:") &&
            tree_int_at(record_tree(*workload), "status.readyReplicas", 0) == 0)
            return *workload;
    }
    return NULL;
}

/* To lift one of Kueue's gates by hand would jump its queue. */
static void explain_kueue(struct doctor *doctor, struct finding *finding,
                          const struct record *workload)
{
    const struct record *stopped = find_stopped_kueue(doctor);
    if (stopped) {
        finding_blame(finding, stopped->ref);
        finding_cite(finding, "%s has no ready pod", stopped->ref);
        finding_advise(finding, "Bring Kueue's controller back.");
    }
    TREE_FOR_EACH (check, workload ? record_at(workload, "status.admissionChecks") : NULL) {
        const char *name = text_or(tree_text_at(check, "name"), "");
        if (tree_is_at(check, "state", "Ready"))
            continue;
        finding_blame(finding, workload->ref);
        finding_cite(finding, "the admission check %s is %s", name,
                     text_or(tree_text_at(check, "state"), "Pending"));
        finding_advise(finding, "Mend the controller of the admission check %s.", name);
    }
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct pod *pod = patient->pod;
    if (pod->waiting->gates.count == 0)
        return NULL;
    const struct record *workload = kueue_find_workload(doctor, patient->record);
    struct kueue_wait wait;
    if (workload && !kueue_has_quota(workload) && kueue_explain(doctor, workload, &wait))
        return kueue_report(doctor, workload, &wait);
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

    if (workload)
        finding_cite(finding, "Kueue has reserved its quota in %s", workload->ref);
    if (text_mentions(names, "kueue"))
        explain_kueue(doctor, finding, workload);
    if (finding->fix.count > 0)
        return finding;

    finding_advise(finding, "Mend the controller that owns the gate. If what it guards is done or "
                            "no longer matters, lift it by hand.");
    finding_command(finding, kubectl_patch(doctor->inquiry, patient->record->ref, NULL,
                                           "{\"spec\":{\"schedulingGates\":null}}"));
    return finding;
}

const struct rule RULE_SCHEDULING_GATED = {"scheduling-gated", SEVERITY_WORKLOAD, .on_pod = on_pod};
