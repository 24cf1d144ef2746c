#include "explain/shortfall.h"

static bool job_lacks_pods(const struct record *job)
{
    const struct tree *tree = record_tree(job);
    for (const char *const *end = WORDS("Complete", "Failed", "FailureTarget"); *end; end++)
        if (tree_true_at(record_condition(job, *end), "status"))
            return false;
    int64_t parallelism = tree_int_at(tree, "spec.parallelism", 1);
    int64_t left = tree_int_at(tree, "spec.completions", parallelism) -
                   GREATER(tree_int_at(tree, "status.succeeded", 0), 0);
    return !tree_true_at(tree, "spec.suspend") &&
           tree_int_at(tree, "status.active", 0) < LESSER(parallelism, left);
}

static bool lacks_pods(const struct record *record)
{
    const struct tree *tree = record_tree(record);
    if (!tree_get(tree, "status") || tree_at(tree, "metadata.deletionTimestamp"))
        return false;
    if (record->kind == KIND_JOB)
        return job_lacks_pods(record);
    if (record->kind == KIND_DAEMON_SET)
        return tree_int_at(tree, "status.currentNumberScheduled", 0) <
               tree_int_at(tree, "status.desiredNumberScheduled", 0);
    return tree_int_at(tree, "status.replicas", 0) < tree_int_at(tree, "spec.replicas", 1) ||
           tree_true_at(record_condition(record, "ReplicaFailure"), "status");
}

static const char *find_complaint(const struct inquiry *inquiry, const struct record *record)
{
    const struct tree *failure = record_condition(record, "ReplicaFailure");
    const char *complaint = NULL;
    const struct record_list *events = records_events(inquiry->records, record->ref);
    FOR_EACH (event, *events)
        if (tree_is_at(record_tree(*event), "reason", "FailedCreate"))
            complaint = event_message(*event);
    return tree_true_at(failure, "status") ? text_or(tree_text_at(failure, "message"), complaint)
                                           : complaint;
}

static const struct record *find_maker(const struct inquiry *inquiry, const struct record *record)
{
    const struct record *newest = NULL;
    bool has_sets = false;
    const struct record_list *children = records_children(inquiry->records, record->ref);
    FOR_EACH (child, *children) {
        if (record->kind != KIND_DEPLOYMENT || (*child)->kind != KIND_REPLICA_SET)
            continue;
        has_sets = true;
        if (lacks_pods(*child) && (!newest || (*child)->created_ms > newest->created_ms))
            newest = *child;
    }
    return has_sets ? newest : lacks_pods(record) ? record : NULL;
}

bool shortfall_of(struct inquiry *inquiry, const struct record *record, struct shortfall *ret)
{
    bool makes_pods = record && record->kind >= KIND_DEPLOYMENT && record->kind <= KIND_JOB;
    const struct record *maker = makes_pods ? find_maker(inquiry, record) : NULL;
    if (maker)
        *ret = (struct shortfall){maker, owner_of(&inquiry->arena, inquiry->records, maker),
                                  find_complaint(inquiry, maker)};
    return maker;
}
