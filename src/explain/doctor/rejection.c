#include "explain/doctor/rejection.h"

#include "explain/doctor/rule.h"

static bool was_rejected(const struct record *pod)
{
    const char *reason = text_or(record_text(pod, "status.reason"), "");
    return text_starts_with(reason, "OutOf") ||
           words_contain(WORDS("TopologyAffinityError", "UnexpectedAdmissionError",
                               "SMTAlignmentError", "NodeAffinity", "NodePorts"),
                         reason) ||
           text_starts_with(text_or(record_text(pod, "status.message"), ""), "Pod was rejected");
}

static bool has_recovered(const struct record *workload)
{
    const struct tree *tree = record_tree(workload);
    if (workload->kind == KIND_JOB)
        return tree_true_at(record_condition(workload, "Complete"), "status");
    if (workload->kind == KIND_DAEMON_SET)
        return tree_int_at(tree, "status.numberReady", 0) >=
               tree_int_at(tree, "status.desiredNumberScheduled", 1);
    return LESSER(tree_int_at(tree, "status.readyReplicas", 0),
                  tree_int_at(tree, "status.updatedReplicas", INT32_MAX)) >=
           tree_int_at(tree, "spec.replicas", 1);
}

/* A pod of the same controller that the kubelet took after the last that it refused. */
static bool has_successor(struct doctor *doctor, const struct record *rejected)
{
    int64_t refused_ms = 0, taken_ms = -1;
    const struct record_list *siblings = records_children(doctor->records, rejected->owner);
    FOR_EACH (sibling, *siblings) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*sibling)->key);
        if (pod && pod->finished && was_rejected(*sibling))
            refused_ms = GREATER(refused_ms, pod->meta.created_ms);
        else if (pod && record_at(*sibling, "status.containerStatuses"))
            taken_ms = GREATER(taken_ms, pod->meta.created_ms);
    }
    return taken_ms > refused_ms;
}

bool rejection_still_matters(struct doctor *doctor, const struct pod *pod)
{
    if (!pod->finished || pod->succeeded || pod->meta.deleted_ms ||
        !cluster_node(doctor->cluster, symbol_text(pod->node_name)))
        return false;
    const struct record *record = records_of(doctor->records, &pod->meta);
    if (!was_rejected(record))
        return false;
    if (!record->owner)
        return true;

    const char *key = doctor_text(doctor, "rejections of %s", record->owner);
    if (!map_get(&doctor->memos, key)) {
        const struct record *workload = owner_of(doctor->arena, doctor->records, record).record;
        bool is_past = (workload && has_recovered(workload)) || has_successor(doctor, record);
        map_put(&doctor->memos, key, is_past ? "" : "matter");
    }
    return *(const char *)map_get(&doctor->memos, key);
}
