#include "cli/plan_moves.h"

#include "cli/terminal.h"

const struct flag *plan_moves_flags(struct arena *arena, struct plan_moves *moves)
{
    const struct flag flags[] = {
        {"defragment", 0, NULL, "List the fewest running pods to move so that waiting ones fit.",
         .truth = &moves->is_wanted},
        {"move-jobs", 0, NULL, "Let --defragment move pods of Jobs and of custom controllers.",
         .truth = &moves->options.accepted.progress},
        {"move-local-data", 0, NULL,
         "Let --defragment move pods with emptyDir or hostPath volumes.",
         .truth = &moves->options.accepted.local_data},
        {"effort", 0, "N", "How long --defragment may search, in proportion. Default: 10.",
         .count = &moves->options.effort, .least = 1},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

int plan_moves_prepare(struct plan_moves *moves, const struct plan_options *options,
                       struct snapshot *snapshot, struct error *err)
{
    struct defragment_options *own = &moves->options;
    if (!moves->is_wanted && (own->accepted.progress || own->accepted.local_data || own->effort))
        return error_set(err, "--move-jobs, --move-local-data and --effort need --defragment");
    if (!moves->is_wanted)
        return 0;
    if (options->one_by_one)
        return error_set(err, "--one-by-one leaves no pod waiting and evicts none, so it cannot go "
                              "with --defragment");

    own->effort = own->effort ? own->effort : DEFAULT_DEFRAGMENT_EFFORT;
    own->preempts = options->control.preemption == PREEMPT_ON;
    snapshot->depth = NEEDED_FOR_WHY;
    return 0;
}

void plan_moves_find(struct plan_moves *moves, const struct plan *plan, struct inquiry *inquiry,
                     const struct snapshot *snapshot)
{
    AUTO_VEC struct pod_list waiting = {0};
    SCOPED(map_free) struct map evicted = {0};
    FOR_EACH (entry, plan->entries) {
        if (!entry->hold)
            VEC_PUSH(waiting, entry->pod);
        FOR_EACH (victim, entry->evicts)
            map_put(&evicted, (*victim)->meta.key, (void *)*victim);
    }

    struct defragment_options options = moves->options;
    options.evicted = &evicted;
    if (snapshot->seen[KIND_BUDGET] == STATE_PARTIAL)
        options.budgets_namespace = text_or(snapshot->seen_namespace, "default");
    moves->found = defragment(inquiry, &waiting, options);

    if (moves->found.steps.count > 0 && snapshot->seen[KIND_BUDGET] == STATE_OMITTED)
        terminal_complain("note: ", "the input has no PodDisruptionBudgets, so these moves heed "
                                    "none; `berth dump` saves all that is needed");
}

void plan_moves_free(struct plan_moves *moves)
{
    defragmentation_free(&moves->found);
}
