#include "world.h"

#include <stdio.h>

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

bool tasks_share_application(const struct task *a, const struct task *b)
{
    return a == b || (a->application && a->application == b->application);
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

void world_trace(const struct world *world, const char *format, ...)
{
    if (!world->traces)
        return;
    SCOPED(buffer_free) struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%lld %s\n", (long long)world->now_ms / SECOND_MS, buffer_text(&line));
}

void world_trouble(struct world *world, int64_t until_ms)
{
    world->troubled_until_ms = GREATER(world->troubled_until_ms, until_ms);
}

bool world_is_troubled(const struct world *world)
{
    return world->now_ms <= world->troubled_until_ms;
}

void world_start(struct world *world)
{
    world->now_ms = FIRST_MS;
    world->traces = getenv("BERTH_TRACE");
    store_open(world);
    leader_settle(world);
}

/* Something has happened that may leave a gang short, if it has begun. */
static void wound_tasks(struct world *world)
{
    FOR_EACH (task, world->live)
        (*task)->is_wounded |= world_is_troubled(world) || task_count(*task, PHASE_RUNNING) > 0;
}

static void begin_task(struct world *world, struct task *task)
{
    task->submitted_ms = world->now_ms;
    FOR_EACH_MEMBER (member, task) {
        member->task = task;
        member->due_ms = world->now_ms;
    }
    VEC_PUSH(world->live, task);
    store_group(world, task);
}

struct task *world_submit(struct world *world, struct task wanted)
{
    struct task *task = NEW(struct task);
    *task = wanted;
    task->number = (int)world->tasks.count;
    task->size = GREATER(task->size, 1);
    task->minimum = task->minimum ? task->minimum : task->size;
    VEC_PUSH(world->tasks, task);
    begin_task(world, task);
    return task;
}

static void delete_member(struct world *world, struct member *member)
{
    int64_t wait_ms = (int64_t)roll(world->dice, REMAKE_SECONDS) * SECOND_MS;
    *member = (struct member){member->task, .due_ms = world->now_ms + wait_ms};
    if (task_count(member->task, PHASE_RUNNING) == 0)
        member->task->short_ms = 0;
    store_member(world, member);
}

void world_end_task(struct world *world, struct task *task)
{
    FOR_EACH_MEMBER (member, task) {
        if (member->phase == PHASE_RUNNING) {
            member->phase = PHASE_SUCCEEDED;
            world->feats[FEAT_ORPHANS_FINISHED] +=
                !store_shown_machine(&world->store, member->machine);
            store_member(world, member);
        }
    }
    FOR_EACH_MEMBER (member, task)
        if (member->phase != PHASE_ABSENT)
            delete_member(world, member);
    task->is_done = true;
    store_group(world, task);
    for (size_t i = 0; i < world->live.count; i++)
        if (world->live.items[i] == task)
            VEC_REMOVE(world->live, i);
}

void world_rerun_task(struct world *world, struct task *task)
{
    world_end_task(world, task);
    task->whole_ms = task->evicted_ms = 0;
    task->is_done = task->has_run = task->is_wounded = false;
    begin_task(world, task);
}

void world_bind_member(struct world *world, struct member *member, int machine, unsigned cards)
{
    member->phase = PHASE_RUNNING;
    member->started_ms = world->now_ms;
    member->machine = machine;
    member->cards = cards;
    member->is_offered = false;
    store_member(world, member);
    room_check_landing(world, member);
}

void world_recreate_member(struct world *world, struct member *member, int64_t after_ms)
{
    member->task->is_wounded = true;
    delete_member(world, member);
    member->due_ms = world->now_ms + after_ms;
}

void world_lose_machine(struct world *world, int machine, int64_t for_ms)
{
    world->machines[machine].lost_ms = world->now_ms;
    world->machines[machine].lost_until_ms = world->now_ms + for_ms;
    store_machine(world, machine);
    wound_tasks(world);
}

/* Their pods run on. */
void world_ail_cards(struct world *world, int machine, unsigned unhealthy, unsigned missing)
{
    world->machines[machine].unhealthy = unhealthy;
    world->machines[machine].missing = missing;
    world->machines[machine].ailing_until_ms =
        unhealthy || missing ? world->now_ms + roll_ms(world, 90) : 0;
    store_machine(world, machine);
    wound_tasks(world);
}

/* A lower limit may keep out members that are yet to be made. */
void world_reload_queues(struct world *world)
{
    store_queues(world);
    wound_tasks(world);
}

/* It knows nothing of berth's Bindings under way, is sometimes behind, and may record no cards. */
static void bind_as_rival(struct world *world, struct member *member)
{
    int machine = roll(world->dice, world->machine_count);
    unsigned idle = room_idle_cards(world, machine), cards = 0;
    if (one_in(world->dice, 6))
        idle = (1U << world->machines[machine].cards) - 1;
    if (__builtin_popcount(idle) < member->task->cards)
        return;
    while (__builtin_popcount(cards) < member->task->cards)
        cards |= idle & 1U << roll(world->dice, MOST_CARDS);

    member->is_unseen = true;
    bool records = !world->machines[machine].is_counted && one_in(world->dice, 2);
    world_bind_member(world, member, machine, records ? cards : 0);
    wound_tasks(world);
}

static bool is_abandoned(const struct world *world, const struct member *member)
{
    const struct machine *machine = &world->machines[member->machine];
    return member->phase == PHASE_RUNNING && machine->lost_until_ms &&
           world->now_ms >= machine->lost_ms + ORPHANS_GO_AFTER_MS;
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
    if (member->phase == PHASE_PENDING && member->task->is_rivals)
        bind_as_rival(world, member);
    if ((!member->due_ms || world->now_ms < member->due_ms) && !is_abandoned(world, member))
        return;
    if (member->phase != PHASE_ABSENT) {
        member->task->is_wounded |= member->phase == PHASE_RUNNING;
        delete_member(world, member);
    } else if (awaits_driver(member)) {
        member->due_ms = world->now_ms + SECOND_MS;
    } else {
        *member = (struct member){member->task,
                                  PHASE_PENDING,
                                  ++world->last_uid,
                                  .created_ms = world->now_ms,
                                  .refused_until_ms = member->refused_until_ms,
                                  .unheard_until_ms = member->unheard_until_ms};
        store_member(world, member);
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
            store_machine(world, machine);
        }
        if (world->machines[machine].ailing_until_ms == world->now_ms)
            world_ail_cards(world, machine, 0, 0);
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

static void audit(struct world *world)
{
    if (world->keeps_promises)
        audit_promises(world);
    if (world->stepped_ms == world->now_ms || world->troubled_until_ms == world->now_ms - SECOND_MS)
        audit_rest(world);
    if (one_in(world->dice, world->turned_ms == world->now_ms ? 8 : 60))
        audit_waiting(world);
}

static void tick(struct world *world)
{
    tend_machines(world);
    if (world->faults.enabled)
        faults_roam(world);
    writes_tend(world);
    tend_tasks(world);
    leader_settle(world);

    if (world_is_troubled(world))
        wound_tasks(world);
    else
        audit(world);
    FOR_EACH (task, world->live)
        note_progress(world, *task);
    world->now_ms += SECOND_MS;
}

void world_run(struct world *world, int64_t for_ms)
{
    for (int64_t until_ms = world->now_ms + for_ms; world->now_ms < until_ms;)
        tick(world);
}

static void calm(struct world *world)
{
    world_trace(world, "faults stop");
    world->faults.enabled = 0;
    while (world_is_troubled(world))
        tick(world);
}

/* One that could yet run, or a gang that is short. */
static const struct task *find_runnable(const struct world *world)
{
    FOR_EACH (task, world->live)
        if (room_could_ever_fit(world, *task) || (*task)->short_ms)
            return *task;
    return NULL;
}

/* Soft task groups that can never be whole would keep their room for ever. */
static void cancel_hopeless_gangs(struct world *world)
{
    for (size_t i = world->live.count; i-- > 0;) {
        struct task *task = world->live.items[i];
        if (laws_may_be_partial(world, task) && !task->whole_ms &&
            task_count(task, PHASE_RUNNING) > 0)
            world_end_task(world, task);
    }
}

void world_run_out(struct world *world)
{
    calm(world);
    for (int minutes = 1; find_runnable(world); minutes++) {
        check(minutes < 120, "j%d never runs", find_runnable(world)->number);
        world_run(world, MINUTE_MS);
        if (minutes % 5 == 0)
            cancel_hopeless_gangs(world);
    }
}

void world_finish(struct world *world)
{
    calm(world);
    while (world->live.count > 0)
        world_end_task(world, world->live.items[0]);
    leader_settle(world);
    MAP_FOR_EACH (const struct hold, hold, &world->cluster->objects[KIND_HOLD])
        fail_with_seed("the hold of %s is left", hold->meta.key);
    check(control_next_turn_ms(world->control) == INT64_MAX, "a timer is left");
    rebuild_check(world);

    leader_stop(world, 0);
    store_free(&world->store);
    VEC_FREE(world->writes);
    FOR_EACH (task, world->tasks)
        free(*task);
    VEC_FREE(world->tasks);
    VEC_FREE(world->live);
}
