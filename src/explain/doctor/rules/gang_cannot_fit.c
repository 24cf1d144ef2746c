/* A group cannot reach its minimum of members, so none of its pods is placed. */
#include <inttypes.h>

#include "explain/doctor/queues.h"
#include "explain/doctor/rule.h"

static int64_t cluster_total(const struct doctor *doctor, const char *resource)
{
    wide total = 0;
    FOR_EACH (host, doctor->cluster->nodes)
        total += resources_named(&(*host)->node->allocatable, resource);
    return wide_clamp(total);
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct examination *exam = patient->exam;
    const struct gang *gang = &exam->gang;
    const struct blocked_node *closest =
        patient_closest(patient, 0, OBSTACLE_GPUS_BUSY | OBSTACLE_CPU_MEMORY);
    if (!gang->name || (gang->left_out && !closest && gang->placed == 0))
        return NULL; /* what keeps out even one member is the deeper cause */

    struct finding *known = report_find_affecting(doctor->report, patient->owner.ref);
    if (!gang->left_out && known)
        return known; /* whatever stops its other pods from being made */
    if (!gang->left_out && !doctor_is_older(doctor, patient->pod->meta.created_ms, MINUTES(2))) {
        patient->excuse = "the rest of its gang is still being made";
        return NULL;
    }

    struct finding *finding =
        doctor_open(doctor, exam->key, "%s.", gang_describe(doctor->inquiry, gang));
    finding_blame(finding, gang->group ? gang->group->ref : patient->record->ref);
    finding_blame(finding, patient->owner.ref);
    finding_affect(finding, gang->group ? gang->group->ref : NULL);
    if (!gang->left_out) {
        finding_cite(finding, "only %" PRId64 " of its pods exist", gang->members);
        finding_advise(finding, "Run %" PRId64 " pods at once, or lower minMember to %" PRId64 ".",
                       gang->minimum, gang->members);
        return finding;
    }

    if (!exam->device)
        finding_cite(finding, "with %" PRId64 " placed, no node has room for %s", gang->placed,
                     gang->left_out->meta.name);
    else
        finding_cite(
            finding, "that is %" PRId64 " x %" PRId64 " %s, and the cluster has %" PRId64 " in all",
            gang->minimum, exam->device_count, exam->device, cluster_total(doctor, exam->device));
    if (gang->placed > 0)
        finding_advise(finding,
                       "Shrink the job and its minimum to %" PRId64
                       " pods, or free or add room for %" PRId64 " more.",
                       gang->placed, gang->minimum - gang->placed);
    else
        finding_advise(finding, "Free or add room for %" PRId64 " such pods.", gang->minimum);
    return finding;
}

/* Volcano makes no pod for a group whose minResources the cluster does not have. */
static void check_unstarted(struct doctor *doctor, const struct record *group)
{
    TREE_FOR_EACH (entry, record_at(group, "spec.minResources")) {
        const char *resource = text_or(entry->key, "");
        int64_t total = cluster_total(doctor, resource);
        if (total == 0 || queues_amount(entry, resource) <= total)
            continue;
        struct finding *finding = doctor_open(
            doctor, group->ref, "PodGroup %s needs more %s at once than the cluster has.",
            group->name, resource);
        finding_blame(finding, group->ref);
        finding_blame(finding, group->owner);
        doctor_add_victim(doctor, finding, group);
        finding_affect(finding, group->owner);
        finding_cite(finding, "its minResources has %s, and the nodes have %s in all", entry->text,
                     inquiry_amount(doctor->inquiry, resource, total));
        finding_advise(finding, "Shrink the job and its minimum, or add nodes.");
        return;
    }
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (group, doctor->records->of[KIND_VOLCANO_GROUP])
        if (tree_is_at(record_tree(*group), "status.phase", "Pending") &&
            !report_find_affecting(doctor->report, (*group)->ref) &&
            records_gang(doctor->records, (*group)->ns, (*group)->name)->count == 0)
            check_unstarted(doctor, *group);
}

const struct rule RULE_GANG_CANNOT_FIT = {"gang-cannot-fit", SEVERITY_WORKLOAD, .on_pod = on_pod,
                                          .on_cluster = on_cluster};
