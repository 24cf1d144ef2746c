/* How far a DaemonSet has got, and what is in its way. */
#include <inttypes.h>

#include "operator/state.h"

enum {
    MOST_AWAITING = 100
};

static const char *explain_unready(struct pass *pass, const struct tree *pod,
                                   const struct tree *node)
{
    const struct tree *state =
        tree_get(tree_first(tree_at(pod, "status.containerStatuses")), "state");
    const struct tree *halt =
        tree_get(state, "waiting") ? tree_get(state, "waiting") : tree_get(state, "terminated");
    const char *shortfall = node ? gates_find_shortfall(pass, node) : NULL;
    if (is_being_deleted(pod))
        return "its old pod is stopping";
    if (!node)
        return text_or(tree_text_at(condition_of(pod, "PodScheduled"), "message"),
                       "it is being scheduled");

    /* A crash is told in one way, whether the container is down or briefly up. */
    if (tree_int_at(tree_first(tree_at(pod, "status.containerStatuses")), "restartCount", 0) > 0 &&
        !condition_holds(pod, "ContainersReady"))
        return arena_printf(pass->arena, "the pod %s keeps crashing; see its log", name_of(pod));
    if (halt)
        return arena_printf(pass->arena, "the pod %s is in %s%s%.200s", name_of(pod),
                            text_or(tree_text_at(halt, "reason"), "waiting"),
                            tree_get(halt, "message") ? ": " : "",
                            text_or(tree_text_at(halt, "message"), ""));
    return tree_at(pod, "spec.readinessGates") && shortfall ? shortfall : "its pod is starting";
}

static void measure_pod(struct pass *pass, struct operand *operand, const struct tree *pod,
                        struct texts excused, struct progress *progress)
{
    const struct tree *node = pass_node_of(pass, pod);
    const char *where = node ? name_of(node) : name_of(pod);
    bool is_updated =
        text_equal(annotation_of(pod, VERSION_ANNOTATION),
                   annotation_of(tree_at(operand->live, "spec.template"), VERSION_ANNOTATION));
    if (!is_updated && operand->policy.is_on_delete && !is_being_deleted(pod) &&
        tree_count(operand->awaiting_deletion) < MOST_AWAITING)
        append_text(pass->arena, operand->awaiting_deletion, name_of(pod));
    progress->old_pods += !is_updated && condition_holds(node, "Ready");
    if (condition_holds(pod, "Ready") && !is_being_deleted(pod)) {
        progress->proofs += is_updated;
        return;
    }

    if (node && !condition_holds(node, "Ready")) {
        VEC_INSERT(progress->troubles, (size_t)progress->down_nodes++,
                   arena_printf(pass->arena, "%s: the node is not ready", where));
        return;
    }
    const char *trouble =
        arena_printf(pass->arena, "%s: %s", where, explain_unready(pass, pod, node));
    VEC_PUSH(progress->troubles, trouble);
    int64_t deadline_ms =
        operand->policy.deadline_ms +
        (tree_at(pod, "spec.readinessGates") ? pass->state->options->settle_ms : 0);
    if (!pass_has_lasted(pass, deadline_ms, "unready %s", tree_text_at(pod, "metadata.uid")))
        return;
    VEC_PUSH(progress->late_nodes, where);
    if (is_updated && !progress->overdue && !texts_contain(excused, where))
        progress->overdue = trouble;
}

void progress_free(struct progress *progress)
{
    VEC_FREE(progress->troubles);
    VEC_FREE(progress->late_nodes);
}

struct progress progress_measure(struct pass *pass, struct operand *operand, struct texts excused)
{
    struct progress progress = {0};
    operand->desired = tree_int_at(operand->live, "status.desiredNumberScheduled", 0);
    operand->updated = tree_int_at(operand->live, "status.updatedNumberScheduled", 0);
    operand->ready = tree_int_at(operand->live, "status.numberReady", 0);
    operand->awaiting_deletion = build(pass->arena, "[]");
    FOR_EACH (pod, pass->pods)
        if (is_controlled_by(*pod, operand->live))
            measure_pod(pass, operand, *pod, excused, &progress);

    int64_t late = (int64_t)progress.late_nodes.count;
    bool is_decided = progress.old_pods == 0 && progress.proofs > 0 &&
                      (int64_t)progress.troubles.count == progress.down_nodes + late &&
                      progress.proofs + progress.down_nodes + late >= operand->desired;
    progress.is_proven = is_decided && !progress.overdue;
    progress.is_settled = is_decided && progress.proofs > late;
    return progress;
}

static struct verdict conclude_unfinished(struct pass *pass, const struct operand *operand,
                                          const struct progress *progress)
{
    struct arena *arena = pass->arena;
    bool is_rolling = !operand->policy.is_on_delete && operand->updated < operand->desired;
    const char *message = arena_printf(
        arena, "%" PRId64 " of %" PRId64 " nodes are updated and %" PRId64 " ready%s%s",
        operand->updated, operand->desired, operand->ready, progress->troubles.count ? "; " : "",
        text_list_join(arena, &progress->troubles, MOST_NAMED));
    if (is_rolling && progress->down_nodes >= operand->policy.max_unavailable &&
        operand->updated + progress->down_nodes < operand->desired)
        return (struct verdict){
            false, "Stalled",
            arena_printf(arena,
                         "%s. Nodes that are down count against maxUnavailable: mend or remove "
                         "them, or raise it to %" PRId64,
                         message, progress->down_nodes + 1)};
    if (progress->late_nodes.count > 0)
        return (struct verdict){false, "Stalled", message};
    if (progress->down_nodes > 0 && (size_t)progress->down_nodes == progress->troubles.count &&
        progress->is_proven)
        return (struct verdict){false, "NodesNotReady", message};

    /* With no pod to look at, the DaemonSet's controller is being refused one. */
    if (progress->troubles.count == 0 && pass_has_lasted(pass, pass->state->options->settle_ms,
                                                         "podless %s %s", operand->name, message))
        return (struct verdict){
            false, "Stalled",
            arena_printf(arena, "%s. Pods are not being made; see the events of the DaemonSet %s",
                         message, operand->name)};
    return (struct verdict){false, "Progressing", message};
}

struct verdict progress_conclude(struct pass *pass, const struct operand *operand,
                                 const struct progress *progress)
{
    bool is_behind = operand->updated < operand->desired;
    if (operand->ready < operand->desired || progress->troubles.count > 0 ||
        (is_behind && !operand->policy.is_on_delete))
        return conclude_unfinished(pass, operand, progress);
    if (operand->desired == 0)
        return (struct verdict){true, "NoNodes", "no node suits its selector and tolerations"};
    if (is_behind)
        return (struct verdict){true, "AwaitingDeletion",
                                arena_printf(pass->arena,
                                             "%" PRId64 " of %" PRId64
                                             " pods are of an older version until they are deleted",
                                             operand->desired - operand->updated,
                                             operand->desired)};
    return (struct verdict){true, "Running", ""};
}
