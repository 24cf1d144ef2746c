#include "cli/hearing.h"

const struct flag *hearing_flags(struct arena *arena, struct hearing_options *options)
{
    *options = (struct hearing_options){0};
    const struct flag flags[] = {
        {.more = policy_flags(arena, &options->policy)},
        {.more = reservation_flags(arena, &options->control)},
        {0},
    };
    return FLAGS_COPY(arena, flags);
}

struct hearing hearing_open(struct snapshot *snapshot, const struct hearing_options *options)
{
    struct hearing hearing = {0};
    struct engine_settings settings = policy_settings(&hearing.arena, &options->policy, "berth");
    settings.overlooks = GAP_GANG;
    settings.queues_others = true;

    struct plan_options plan = {options->control, .now_ms = snapshot->now_ms};
    plan.control.engine = settings;
    struct holds kept_room = plan_find_kept_room(&hearing.plan, snapshot->cluster, plan);

    hearing.trial = trial_begin(snapshot->cluster);
    hearing.inquiry = snapshot_inquiry(snapshot, settings);
    hearing.inquiry.kept_room = kept_room;
    return hearing;
}

void hearing_close(struct hearing *hearing)
{
    inquiry_free(&hearing->inquiry);
    trial_undo(&hearing->trial);
    plan_free(&hearing->plan);
    arena_free(&hearing->arena);
}
