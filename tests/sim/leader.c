/* The scheduler's shell around control, as in scheduler/term.c. One leader decides at a time, but
 * what an earlier one has sent may still be on its way. */
#include "world.h"

enum {
    MOST_TURNS_AT_ONCE = 5000
};

struct engine_settings leader_engine_settings(void)
{
    static const char *names[] = {"berth"};
    return (struct engine_settings){.live = true, .scheduler_names = {names, 1}};
}

const struct actions *leader_step(struct world *world, struct control_event event)
{
    const struct actions *actions = control_step(world->control, event, world->now_ms);
    world->feats[FEAT_STEPS]++;
    world->stepped_ms = world->now_ms;
    if (world->audits_every_step || one_in(world->dice, 50))
        rebuild_check(world);
    return actions;
}

void leader_start(struct world *world)
{
    struct control_settings settings = {
        .engine = leader_engine_settings(),
        .preemption = PREEMPT_ON,
        .max_evictions_per_minute = world->evictions_per_minute,
        .max_binds_in_flight = 1 + (size_t)roll(world->dice, 4),
        .long_line = (size_t)roll(world->dice, 4),
        .reserves = !world->forgoes_reservations,
        .reserve_after_ms = USUAL_RESERVE_AFTER_MS,
        .gang_deadline_ms = GANG_DEADLINE_MS,
    };
    world_trace(world, "a leader starts");
    world->cluster = cluster_new();
    world->control = control_new(world->cluster, settings);
    world->second_opinion = engine_new(world->cluster, settings.engine);
    world->term++;
    FOR_EACH (task, world->live)
        FOR_EACH_MEMBER (member, *task)
            member->is_offered = member->is_in_doubt = member->is_admitted = false;
    watches_open(world);
}

void leader_stop(struct world *world, int64_t vacant_ms)
{
    world_trace(world, "the leader stops");
    writes_abandon(world);
    watches_close(world);
    engine_free(MOVE(world->second_opinion));
    control_free(MOVE(world->control));
    cluster_free(MOVE(world->cluster));
    world->is_draining = false;
    world->elects_ms = world->now_ms + vacant_ms;
    world_trouble(world, world->elects_ms);
}

static void trace_turn(const struct world *world, const struct actions *actions)
{
    static const char *const verbs[] = {[ACTION_BIND] = "bind",
                                        [ACTION_EVICT] = "evict",
                                        [ACTION_FAIL] = "fail",
                                        [ACTION_REFUSE] = "refuse"};
    static const char *const purposes[] = {[HOLD_BINDING] = "binding",
                                           [HOLD_NOMINATED] = "nominated",
                                           [HOLD_RESERVED] = "reserved",
                                           [HOLD_GANG] = "kept"};
    SCOPED(buffer_free) struct buffer line = {0};
    FOR_EACH (action, *actions)
        buffer_printf(&line, " %s %s;", verbs[action->type],
                      (action->victim ? action->victim : action->pod)->meta.name);
    MAP_FOR_EACH (const struct hold, hold, &world->cluster->objects[KIND_HOLD]) {
        buffer_printf(&line, " [%s %s", hold->meta.name, purposes[hold->purpose]);
        FOR_EACH (grant, hold->allocation)
            buffer_printf(&line, " %s", grant->uuid->text);
        if (hold->needed_ms)
            buffer_printf(&line, " at %lld", (long long)hold->needed_ms / SECOND_MS);
        buffer_putc(&line, ']');
    }
    world_trace(world, "turn:%s", buffer_text(&line));
}

/* False if the leader does not live to send them all. */
static bool carry_out(struct world *world, const struct actions *actions)
{
    FOR_EACH (action, *actions) {
        if (action->type == ACTION_REFUSE) {
            world->feats[FEAT_QUEUE_REFUSALS] += action->decision->diagnosis.queue.path != NULL;
            continue;
        }
        if (action->type == ACTION_EVICT)
            world->feats[action->hold ? FEAT_PREEMPTIONS : FEAT_SHORT_GANG_EVICTIONS]++;
        if (!writes_send(world, action) || fault_strikes(world, FAULT_CRASH))
            return false;
    }
    return true;
}

static void take_turn(struct world *world)
{
    const struct actions *actions = leader_step(world, (struct control_event){.type = EVENT_TURN});
    world->turned_ms = world->now_ms;
    if (world->traces)
        trace_turn(world, actions);
    if (!carry_out(world, actions)) {
        leader_stop(world, LEASE_MS);
        return;
    }

    FOR_EACH (action, *actions)
        if (action->type == ACTION_EVICT && !world_is_troubled(world))
            laws_check_eviction(
                world, action->hold ? member_named(world, action->pod->meta.name)->task : NULL,
                member_named(world, action->victim->meta.name));
    store_budget(world);
}

static bool deliver_news(struct world *world)
{
    return one_in(world->dice, 2) ? writes_answer(world) || watches_deliver(world)
                                  : watches_deliver(world) || writes_answer(world);
}

static void work(struct world *world)
{
    watches_tend(world);
    while (!world_is_troubled(world) && watches_deliver(world))
        continue;

    for (int turns = 0; world->control;) {
        bool has_turn =
            !world->is_draining && control_next_turn_ms(world->control) <= world->now_ms;
        if ((!has_turn || one_in(world->dice, 2)) && deliver_news(world))
            continue;
        if (world->audits_every_step && world->stepped_ms == world->now_ms &&
            control_is_synced(world->control) && one_in(world->dice, 8))
            rebuild_check_memory(world);
        if (!has_turn)
            return;
        check(turns++ < MOST_TURNS_AT_ONCE, "turns do not come to rest");
        take_turn(world);
    }
}

void leader_settle(struct world *world)
{
    store_budget(world);
    if (world->is_draining)
        world_trouble(world, world->now_ms);
    if (world->is_draining && writes_are_answered(world))
        leader_stop(world, control_has_bind_in_doubt(world->control) ? LEASE_MS : 0);
    if (!world->control && world->now_ms >= world->elects_ms)
        leader_start(world);
    if (world->control)
        work(world);
}
