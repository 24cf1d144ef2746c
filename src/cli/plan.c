#include "cli/cli.h"
#include "cli/plan_output.h"
#include "cli/snapshot.h"

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    SCOPED(snapshot_free)
    struct snapshot snapshot = {.depth = NEEDED_BY_SOME, .plays_rollouts = true};
    struct policy_options policy;
    struct plan_options options = {0};
    SCOPED(plan_moves_free) struct plan_moves moves = {0};
    int preemption = PREEMPT_ON;
    const struct flag flags[] = {
        {.more = snapshot_flags(arena, &snapshot, true)},
        {"one-by-one", 0, NULL, "Decide in order of creation, blind to later pods, evicting none.",
         .truth = &options.one_by_one},
        {"preemption", 0, "off|report|on", "Whether a pod may evict lower priorities. Default: on.",
         .choice = &preemption},
        {.more = plan_moves_flags(arena, &moves)},
        {.more = policy_flags(arena, &policy)},
        {.more = reservation_flags(arena, &options.control)},
        {0},
    };
    if (flags_parse(invocation, flags, 0, err) < 0)
        return -1;
    options.control.preemption = (enum preemption_mode)preemption;
    if (plan_moves_prepare(&moves, &options, &snapshot, err) < 0 ||
        snapshot_load(&snapshot, err) < 0)
        return -1;
    options.control.engine = policy_settings(arena, &policy, "berth");
    options.now_ms = snapshot.now_ms;

    struct gpu_totals before[VENDOR_COUNT];
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        before[vendor] = cluster_gpu_totals(snapshot.cluster, vendor);

    AUTO_VEC struct pod_list pods = {0};
    snapshot_list_pending(&snapshot, &pods);
    SCOPED(plan_free)
    struct plan plan = plan_make(snapshot.cluster, pods.items, pods.count, options);

    SCOPED(inquiry_free)
    struct inquiry inquiry = snapshot_inquiry(&snapshot, options.control.engine);
    if (moves.is_wanted)
        plan_moves_find(&moves, &plan, &inquiry, &snapshot);
    struct rollout_reports rollouts = plan_rollouts(&plan, &inquiry, &snapshot);
    if (snapshot.output == OUTPUT_JSON)
        plan_print_json(&plan, snapshot.cluster, rollouts, moves.is_wanted ? &moves.found : NULL);
    else
        plan_print_text(&plan, snapshot.cluster, rollouts, before);
    if (snapshot.output == OUTPUT_TEXT && moves.is_wanted)
        plan_moves_print(&moves.found, snapshot.cluster);
    return plan_count_placed(&plan) == plan.entries.count ? EXIT_ALL_WELL : EXIT_FINDINGS;
}

const struct command COMMAND_PLAN = {
    .name = "plan",
    .operands = "",
    .summary = "Show where the unbound pods would go, and on which cards",
    .description =
        "Decides the unbound pods in the order of the queue, each placement counting against\n"
        "the next, and writes nothing. A Deployment that the cluster already has is played\n"
        "through its rollout. With --defragment it also lists the running pods to move, and\n"
        "the commands that would do it. Exits with 1 if any pod does not fit as things stand.",
    .example = "berth plan --live -f job.yaml",
    .run = run,
};
