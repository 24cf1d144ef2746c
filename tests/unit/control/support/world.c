#include "world.h"

enum {
    FIRST_MS = 1000 * SECOND_MS,
    REMAKE_SECONDS = 5,
    ORPHANS_GO_AFTER_MS = 40 * SECOND_MS
};

int task_count(const struct task *task, enum phase phase)
{
    int count = 0;
    FOR_EACH_MEMBER (member, task)
        count += member->phase == phase;
    return count;
}

bool team_is_leaf(const struct world *world, int team)
{
    for (int other = team + 1; other < world->team_count; other++)
        if (world->teams[other].parent == team)
            return false;
    return true;
}

bool team_is_under(const struct world *world, int team, int ancestor)
{
    while (team > ancestor)
        team = world->teams[team].parent;
    return team == ancestor;
}

void world_start(struct world *world)
{
    world->now_ms = FIRST_MS;
    server_restart_scheduler(world);
}

static bool has_group(const struct task *task)
{
    return task->style == GANG_PLUGINS || task->style == GANG_VOLCANO;
}

struct task *world_submit(struct world *world, struct task wanted)
{
    struct task *task = NEW(struct task);
    *task = wanted;
    task->number = (int)world->tasks.count;
    task->size = GREATER(task->size, 1);
    task->minimum = task->minimum ? task->minimum : task->size;
    task->submitted_ms = world->now_ms;
    FOR_EACH_MEMBER (member, task) {
        member->task = task;
        member->due_ms = world->now_ms;
    }
    VEC_PUSH(world->tasks, task);
    VEC_PUSH(world->live, task);
    if (has_group(task))
        server_put(world, group_manifest(task));
    return task;
}

static void delete_member(struct world *world, struct member *member)
{
    int64_t wait_ms = (int64_t)roll(world->dice, REMAKE_SECONDS) * SECOND_MS;
    *member = (struct member){member->task, .due_ms = world->now_ms + wait_ms};
    server_show_member(world, member);
}

void world_end_task(struct world *world, struct task *task)
{
    FOR_EACH_MEMBER (member, task) {
        if (member->phase == PHASE_RUNNING) {
            member->phase = PHASE_SUCCEEDED;
            server_show_member(world, member);
        }
    }
    FOR_EACH_MEMBER (member, task)
        if (member->phase != PHASE_ABSENT)
            delete_member(world, member);
    if (has_group(task))
        server_remove(world, pod_group_kind(task->style), xasprintf("default/j%d", task->number));
    task->is_done = true;
    for (size_t i = 0; i < world->live.count; i++)
        if (world->live.items[i] == task)
            VEC_REMOVE(world->live, i);
}

void world_lose_machine(struct world *world, int machine, int64_t for_ms)
{
    world->machines[machine].lost_until_ms = world->now_ms + ORPHANS_GO_AFTER_MS + for_ms;
    server_remove(world, KIND_NODE, xasprintf("n%d", machine));
    FOR_EACH (task, world->live) {
        (*task)->is_wounded |= task_count(*task, PHASE_RUNNING) > 0;
        FOR_EACH_MEMBER (member, *task)
            if (member->phase == PHASE_RUNNING && member->machine == machine && !member->due_ms)
                member->due_ms = world->now_ms + ORPHANS_GO_AFTER_MS;
    }
}

/* A lower limit may keep out members that are yet to be made. */
void world_reload_queues(struct world *world)
{
    server_put(world, queues_manifest(world));
    FOR_EACH (task, world->live)
        (*task)->is_wounded |= task_count(*task, PHASE_RUNNING) > 0;
}

static bool awaits_driver(const struct member *member)
{
    const struct member *driver = member->task->members;
    return member->task->has_driver && member != driver &&
           (driver->phase != PHASE_RUNNING ||
            member->due_ms < driver->started_ms + (int64_t)REMAKE_SECONDS * SECOND_MS);
}

static void tend_member(struct world *world, struct member *member)
{
    if (!member->due_ms || world->now_ms < member->due_ms)
        return;
    if (member->phase != PHASE_ABSENT) {
        member->task->is_wounded |= member->phase == PHASE_RUNNING;
        delete_member(world, member);
    } else if (awaits_driver(member)) {
        member->due_ms = world->now_ms + SECOND_MS;
    } else {
        *member = (struct member){member->task, PHASE_PENDING, ++world->last_uid,
                                  .created_ms = world->now_ms,
                                  .refused_until_ms = member->refused_until_ms};
        server_show_member(world, member);
    }
}

static void tend_tasks(struct world *world)
{
    for (size_t i = world->live.count; i-- > 0;) {
        struct task *task = world->live.items[i];
        if (task->whole_ms && task->run_ms && world->now_ms >= task->whole_ms + task->run_ms)
            world_end_task(world, task);
    }
    FOR_EACH (task, world->live)
        FOR_EACH_MEMBER (member, *task)
            tend_member(world, member);
}

static void tend_machines(struct world *world)
{
    for (int machine = 0; machine < world->machine_count; machine++) {
        if (world->machines[machine].lost_until_ms == world->now_ms) {
            world->machines[machine].lost_until_ms = 0;
            server_put(world, machine_manifest(world, machine));
        }
    }
}

static void note_progress(struct world *world, struct task *task)
{
    bool is_whole = task_count(task, PHASE_RUNNING) >= task->minimum;
    task->whole_ms = !is_whole ? 0 : task->whole_ms ? task->whole_ms : world->now_ms;
    task->has_run |= is_whole;
    if (task->style)
        laws_check_gang(world, task);
}

static void tick(struct world *world)
{
    tend_machines(world);
    tend_tasks(world);
    server_settle(world);
    FOR_EACH (task, world->live)
        note_progress(world, *task);

    if (world->keeps_promises)
        audit_promises(world);
    if (world->turned_ms == world->now_ms && one_in(world->dice, 20))
        audit_books(world);
    if (one_in(world->dice, world->turned_ms == world->now_ms ? 8 : 60))
        audit_waiting(world);
    world->now_ms += SECOND_MS;
}

void world_run(struct world *world, int64_t for_ms)
{
    for (int64_t until_ms = world->now_ms + for_ms; world->now_ms < until_ms;)
        tick(world);
}

void world_finish(struct world *world)
{
    while (world->live.count > 0)
        world_end_task(world, world->live.items[0]);
    server_settle(world);
    MAP_FOR_EACH (const struct hold, hold, &world->cluster->objects[KIND_HOLD])
        fail_with_seed("the hold of %s is left", hold->meta.key);
    check(control_next_turn_ms(world->control) == INT64_MAX, "a timer is left");
    audit_books(world);

    server_stop_scheduler(world);
    FOR_EACH (task, world->tasks)
        free(*task);
    VEC_FREE(world->tasks);
    VEC_FREE(world->live);
}
