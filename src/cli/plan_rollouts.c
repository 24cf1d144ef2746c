#include "cli/plan_rollouts.h"

#include <inttypes.h>

#include "explain/rollout.h"
#include "model/intake/workload.h"

static void describe(struct inquiry *inquiry, const struct rollout *rollout,
                     const struct rollout_result *result, size_t placed,
                     struct rollout_report *report)
{
    const char *title =
        inquiry_text(inquiry, "The rollout of Deployment %s/%s", rollout->ns, rollout->name);
    const char *progress = inquiry_text(inquiry, "%zu of %" PRId64 " new pod%s", placed,
                                        rollout->replicas, plural(rollout->replicas));
    *report = (struct rollout_report){rollout->ns, rollout->name, .fix = ""};
    if (result->end == ROLLOUT_COMPLETES) {
        report->outcome = "completes";
        report->message = inquiry_text(
            inquiry, "%s would complete, with up to %" PRId64 " extra and %" PRId64 " unavailable.",
            title, rollout->surge, rollout->unavailable);
    } else if (result->end == ROLLOUT_TOO_LARGE) {
        report->outcome = "does-not-fit";
        report->message = inquiry_text(
            inquiry, "%s would stop at %s: the next fits no node, even with the old pods gone.",
            title, progress);
    } else {
        report->outcome = "jams";
        report->message = inquiry_text(
            inquiry,
            "%s would jam at %s. The next needs what the old pod %s holds (%s), and with %" PRId64
            " allowed to be unavailable that pod stays until the next is ready.",
            title, progress, result->holder->meta.name, result->obstacle, rollout->unavailable);
        report->fix = result->unjams ? "With this as spec.strategy it completes: " ROLLOUT_NO_SURGE
                                     : "Have the old pods go first, with {\"type\":\"Recreate\"} "
                                       "as spec.strategy, and plan again.";
    }
}

static void play(struct plan *plan, struct inquiry *inquiry, const struct rollout *rollout,
                 struct rollout_report *report)
{
    AUTO_VEC struct pod_list old = {0};
    MAP_FOR_EACH (const struct pod, pod, &inquiry->cluster->objects[KIND_POD])
        if (symbol_is(pod->meta.ns, rollout->ns) && !pod->finished && !pod->meta.deleted_ms &&
            workload_owns(KINDS[KIND_DEPLOYMENT].name, rollout->name, pod))
            VEC_PUSH(old, pod);

    SCOPED(trial_keep) struct trial trial = trial_begin(inquiry->cluster);
    SCOPED(rollout_result_free)
    struct rollout_result result = rollout_play(inquiry, rollout, &old, &(struct pod_list){0});
    size_t placed = 0;
    FOR_EACH (pod, result.new_pods) {
        const struct hold *hold = cluster_get(inquiry->cluster, KIND_HOLD, (*pod)->meta.key);
        plan_add(plan, *pod, hold, hold ? NULL : engine_decide(inquiry->engine, *pod, NULL));
        placed += hold != NULL;
    }
    describe(inquiry, rollout, &result, placed, report);
}

struct rollout_reports plan_rollouts(struct plan *plan, struct inquiry *inquiry,
                                     const struct snapshot *snapshot)
{
    struct rollout_reports reports = {
        .items =
            arena_alloc(&inquiry->arena, snapshot->intake.rollouts.count, sizeof(*reports.items))};
    FOR_EACH (rollout, snapshot->intake.rollouts)
        if (snapshot_covers(snapshot, rollout->ns))
            play(plan, inquiry, rollout, &reports.items[reports.count++]);
    return reports;
}
