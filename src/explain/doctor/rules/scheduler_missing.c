/* No scheduler that is running serves the pod's schedulerName. */
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"
#include "explain/doctor/schedulers.h"

static bool is_being_served(struct doctor *doctor, const struct patient *patient)
{
    const struct pod *pod = patient->pod;
    if (pod->meta.created_ms &&
        schedulers_newest_bound_ms(doctor, pod->scheduler_name) > pod->meta.created_ms)
        return true;
    if (!patient->complaint)
        return false;

    /* It has been judged; that was a scheduler that has gone only if the pod would now fit. */
    const struct record_list *events = records_events(doctor->records, patient->record->ref);
    return !patient->exam->fits || !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(10)) ||
           (events->count > 0 &&
            !doctor_is_older(doctor, event_time_ms(events->items[events->count - 1]), MINUTES(10)));
}

static struct finding *report_down(struct doctor *doctor, const struct patient *patient,
                                   const struct server *server)
{
    struct finding *deeper = report_find_affecting(doctor->report, server->workload->ref);
    if (deeper)
        return deeper;
    const char *name = patient->pod->scheduler_name->text;
    struct finding *finding = doctor_open(doctor, name, "The scheduler %s is not running.", name);
    finding_blame(finding, server->workload->ref);
    if (server->pod) {
        finding_blame(finding, server->pod->ref);
        clue_cite(doctor, finding, server->pod, NULL);
        clue_advise(doctor, finding, server->pod, "Mend what stops its pod.");
    } else {
        finding_cite(finding, "%s has no pod", server->workload->ref);
        finding_advise(finding, "Start it again.");
        finding_command(finding,
                        doctor_text(doctor, "%s --replicas=1",
                                    kubectl_on(doctor->inquiry, "scale", server->workload->ref)));
    }
    return finding;
}

static struct finding *report_absent(struct doctor *doctor, const struct patient *patient)
{
    const char *name = patient->pod->scheduler_name->text;
    AUTO_VEC struct text_list names = {0};
    schedulers_list_names(doctor, &names);
    const char *meant = text_nearest(name, names.items, names.count);
    FOR_EACH (known, names)
        if (!meant && (text_starts_with(name, *known) || text_starts_with(*known, name)))
            meant = *known;

    struct finding *finding = doctor_open(
        doctor, name, "No scheduler here is named %s, so nothing looks at its pods.", name);
    finding_cite(finding, "the schedulers that run here are %s",
                 text_list_join(doctor->arena, &names, 8));
    if (meant)
        finding_advise(finding, "Did you mean %s? Change schedulerName.", meant);
    else
        finding_advise(finding, "Install that scheduler, or remove schedulerName.");
    const struct record *workload = patient->owner.record;
    if (record_at(workload, "spec.template") && workload->kind != KIND_JOB)
        finding_command(finding, operand_merge_text(doctor->inquiry, workload,
                                                    "spec.template.spec.schedulerName",
                                                    text_or(meant, DEFAULT_SCHEDULER)));
    return finding;
}

/* A managed control plane shows no pod of kube-scheduler's; its lease shows that it lives. */
static struct finding *check_default_lease(struct doctor *doctor)
{
    const struct record *lease =
        records_find(doctor->records, KIND_LEASE, "kube-system", "kube-scheduler");
    int64_t renewed_ms = tree_time_at(record_tree(lease), "spec.renewTime");
    if (!renewed_ms || !doctor_is_older(doctor, renewed_ms, MINUTES(5)))
        return NULL;
    struct finding *finding =
        doctor_open(doctor, DEFAULT_SCHEDULER, "kube-scheduler is not running.");
    finding_blame(finding, lease->ref);
    finding_cite(finding, "%s was last renewed %s ago", lease->ref,
                 inquiry_age(doctor->inquiry, renewed_ms));
    finding_advise(finding, "Start kube-scheduler on the control plane.");
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    if (is_being_served(doctor, patient))
        return NULL;
    symbol name = patient->pod->scheduler_name;
    const struct server *server = schedulers_find(doctor, name->text);
    struct finding *finding = NULL;
    if (server->workload && !server->ready)
        finding = report_down(doctor, patient, server);
    else if (symbol_is(name, DEFAULT_SCHEDULER))
        finding = check_default_lease(doctor);
    else if (!server->workload && doctor_sees_all(doctor, KIND_DEPLOYMENT, NULL))
        finding = report_absent(doctor, patient);

    if (finding && text_equal(finding->cause, doctor->rule->cause)) {
        finding_blame(finding, patient->owner.ref);
        finding_blame(finding, patient->record->ref);
        if (!patient->complaint)
            finding_cite(finding, "%s names it, and has had no condition or event in %s",
                         patient->record->ref,
                         inquiry_age(doctor->inquiry, patient->pod->meta.created_ms));
    }
    return finding;
}

const struct rule RULE_SCHEDULER_MISSING = {"scheduler-missing", SEVERITY_CLUSTER,
                                            .on_pod = on_pod};
