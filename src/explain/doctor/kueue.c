#include "explain/doctor/kueue.h"

#include "explain/doctor/rule.h"

const struct record *kueue_find_workload(const struct doctor *doctor, const struct record *pod)
{
    const struct record_list *children = records_children(doctor->records, pod->ref);
    FOR_EACH (child, *children)
        if ((*child)->kind == KIND_KUEUE_WORKLOAD)
            return *child;
    return records_find(doctor->records, KIND_KUEUE_WORKLOAD, pod->ns,
                        record_label(pod, "kueue.x-k8s.io/pod-group-name"));
}

bool kueue_has_quota(const struct record *workload)
{
    return tree_true_at(record_condition(workload, "QuotaReserved"), "status") ||
           record_at(workload, "status.admission");
}

static const char *describe_usage(struct doctor *doctor, const struct record *queue)
{
    AUTO_VEC struct text_list parts = {0};
    const struct tree *usage = record_at(queue, "status.flavorsUsage");
    TREE_FOR_EACH (group, record_at(queue, "spec.resourceGroups")) {
        TREE_FOR_EACH (flavor, tree_get(group, "flavors")) {
            const char *name = text_or(tree_text_at(flavor, "name"), "");
            const struct tree *used = tree_get(tree_find(usage, "name", name), "resources");
            TREE_FOR_EACH (quota, tree_get(flavor, "resources")) {
                const char *resource = text_or(tree_text_at(quota, "name"), "");
                VEC_PUSH(parts,
                         doctor_text(
                             doctor, "%s of %s %s (%s)",
                             text_or(tree_text_at(tree_find(used, "name", resource), "total"), "0"),
                             text_or(tree_text_at(quota, "nominalQuota"), "0"), resource, name));
            }
        }
    }
    return parts.count ? doctor_text(doctor, "it covers, and has in use: %s",
                                     text_list_join(doctor->arena, &parts, 6))
                       : NULL;
}

static bool classify(const struct record *queue, struct kueue_wait *wait)
{
    const struct tree *active = record_condition(queue, "Active");
    wait->is_of_quota = !active || tree_true_at(active, "status");
    if (!wait->is_of_quota) {
        wait->problem = "is not active";
        wait->advice = text_or(
            tree_text_at(active, "message"),
            "Create the flavors and admission checks that it names, and lift any stopPolicy.");
    } else if (text_mentions(wait->message, "unavailable in ClusterQueue")) {
        wait->problem = "does not cover every resource that is asked for";
        wait->advice = "Add that resource to coveredResources, with a nominalQuota in each flavor "
                       "of the group.";
    } else if (text_mentions(wait->message, "maximum capacity")) {
        wait->problem = "has a smaller quota than one workload asks for";
        wait->advice = "Raise its nominalQuota or its borrowing limit, or shrink the workload.";
    } else if (text_mentions_any(wait->message, WORDS("doesn't match", "untolerated taint"))) {
        wait->problem = "has no flavor that suits the workload";
        wait->advice = "Give the workload the tolerations and selectors of a flavor, or add a "
                       "flavor that suits it.";
    } else {
        wait->problem = "has its quota in use";
        wait->advice =
            "Wait for its running work, raise its nominalQuota, or let it borrow in a cohort.";
        return false;
    }
    return true;
}

bool kueue_explain(struct doctor *doctor, const struct record *workload, struct kueue_wait *ret)
{
    if (tree_true_at(record_condition(workload, "Finished"), "status") ||
        (record_at(workload, "spec.active") && !tree_true_at(record_tree(workload), "spec.active")))
        return false;

    const char *local_name = text_or(record_text(workload, "spec.queueName"), "");
    const struct record *local =
        records_find(doctor->records, KIND_LOCAL_QUEUE, workload->ns, local_name);
    const char *name = record_text(local, "spec.clusterQueue");
    const struct record *queue = records_find(doctor->records, KIND_CLUSTER_QUEUE, "", name);
    *ret = (struct kueue_wait){
        .culprit =
            name ? ref_make(doctor->arena, KINDS[KIND_CLUSTER_QUEUE].name, "", name)
                 : ref_make(doctor->arena, KINDS[KIND_LOCAL_QUEUE].name, workload->ns, local_name),
        .message = text_or(tree_text_at(record_condition(workload, "QuotaReserved"), "message"),
                           "Kueue gives no reason"),
        .usage = describe_usage(doctor, queue),
    };
    if (text_mentions(ret->message, "doesn't exist")) {
        ret->problem = "does not exist";
        ret->advice = "Create that queue, or name one that exists.";
        return true;
    }
    return classify(queue, ret) || doctor_is_older(doctor, workload->created_ms, MINUTES(2));
}

struct finding *kueue_report(struct doctor *doctor, const struct record *workload,
                             const struct kueue_wait *wait)
{
    struct finding *finding =
        doctor_open(doctor, doctor_text(doctor, "%s %s", wait->culprit, wait->problem),
                    "%s %s, so Kueue does not admit this work.", wait->culprit, wait->problem);
    finding_blame(finding, wait->culprit);
    finding_affect(finding, workload->ref);
    finding_cite(finding, "%s has waited for %s: %s", workload->ref,
                 inquiry_age(doctor->inquiry, workload->created_ms), wait->message);
    if (wait->usage && wait->is_of_quota)
        finding_cite(finding, "%s", wait->usage);
    finding_advise(finding, "%s", wait->advice);
    return finding;
}
