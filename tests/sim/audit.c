#include "world.h"

enum {
    /* Longer than an order to evict is counted against a budget. */
    MOST_OVERLOOKED_MS = 20 * SECOND_MS
};

void audit_promises(struct world *world)
{
    FOR_EACH (hold, world->cluster->promised) {
        struct task *task = member_named(world, (*hold)->meta.name)->task;
        if ((*hold)->node_name && !task->promised_ms)
            task->promised_ms = (*hold)->needed_ms;
    }
    FOR_EACH (task, world->live)
        check(!(*task)->promised_ms || world->now_ms < (*task)->promised_ms ||
                  (*task)->members[0].started_ms || (*task)->has_run,
              "j%d has not started when it was promised to", (*task)->number);
}

void audit_books(struct world *world)
{
    AUTO_FREE char *kept = describe_cluster(world->cluster);
    queue_books_close(&world->cluster->books);
    AUTO_FREE char *fresh = describe_cluster(world->cluster);
    check(text_equal(kept, fresh), "fresh books show\n%s\nbut those kept show\n%s", fresh, kept);
}

/* Room may be held for a pod that waits, or for one that a gang which has begun will create. */
static void audit_hold(const struct world *world, const struct hold *hold)
{
    const struct member *member = member_named(world, hold->meta.name);
    const struct task *task = member->task;
    if (hold->pod->declarer)
        check(task_count(task, PHASE_PENDING) + task_count(task, PHASE_RUNNING) > 0,
              "room is held for %s, whose gang is gone", hold->meta.key);
    else
        check(member->phase == PHASE_PENDING && member->uid == pod_uid(hold->pod),
              "room is held for %s, which waits no more", hold->meta.key);
    check(hold->purpose != HOLD_BINDING || control_count(world->control).backing_off > 0,
          "the Binding of %s is forgotten", hold->meta.key);
}

static bool awaits_start(const struct task *task)
{
    int pending = task_count(task, PHASE_PENDING);
    return !task->is_rivals && pending + task_count(task, PHASE_ABSENT) == task->size &&
           pending >= (task->style == GANG_TASK_GROUPS ? 1 : task->minimum);
}

void audit_rest(const struct world *world)
{
    const struct map *holds = &world->cluster->objects[KIND_HOLD];
    unsigned held_machines = 0;
    MAP_FOR_EACH (const struct hold, hold, holds) {
        audit_hold(world, hold);
        held_machines |= hold->node_name ? 1U << (hold->node_name->text[1] - '0') : 0;
    }
    if (control_count(world->control).backing_off > 0)
        return;
    FOR_EACH (task, world->live)
        check(!awaits_start(*task) || !room_fits_now(world, *task, held_machines, holds->count > 0),
              "j%d fits, but is not bound", (*task)->number);
}

static void audit_member(struct world *world, struct member *member)
{
    AUTO_FREE char *key = member_key(member);
    const struct decision *decision =
        engine_decide_job(world->second_opinion, cluster_get(world->cluster, KIND_POD, key),
                          &(struct preemption_terms){world->now_ms, &(struct map){0}}, false);
    check(!decision->placement.host, "%s fits, but was not woken", key);

    if (world->evictions_per_minute)
        return;
    if (decision->preemption.evictions == 0 || world->ordered_ms >= member->overlooked_ms)
        member->overlooked_ms = decision->preemption.evictions ? world->now_ms : 0;
    check(!member->overlooked_ms || world->now_ms < member->overlooked_ms + MOST_OVERLOOKED_MS,
          "%s could evict, but was not woken", key);
}

void audit_waiting(struct world *world)
{
    if (control_count(world->control).backing_off > 0)
        return;

    engine_set_time(world->second_opinion, world->now_ms);
    FOR_EACH (task, world->live) {
        FOR_EACH_MEMBER (member, *task) {
            if (member->phase == PHASE_PENDING && !(*task)->is_rivals &&
                !laws_may_be_partial(world, *task)) {
                audit_member(world, member);
                break;
            }
        }
    }
}
