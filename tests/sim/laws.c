/* What must hold of evictions and gangs, judged from the world's own record and never from
 * control's books. */
#include "world.h"

enum {
    DEADLINE_SLACK_MS = 2 * SECOND_MS
};

static bool is_lost(const struct world *world, const struct member *member)
{
    return member->started_ms && world->machines[member->machine].lost_until_ms;
}

void laws_check_offer(const struct world *world, const struct member *member)
{
    const struct task *task = member->task;
    check(task->style == GANG_TASK_GROUPS || task->evicted_ms != world->now_ms ||
              world_is_troubled(world) || task_count(task, PHASE_PENDING) >= task->minimum,
          "j%d is sent a member as the others are evicted", task->number);
}

void laws_check_bind(const struct world *world, const struct member *member)
{
    const struct task *task = member->task;
    FOR_EACH_MEMBER (mate, task)
        check(!task->needs_one_rack || task->is_wounded || mate->phase != PHASE_RUNNING ||
                  is_lost(world, mate) ||
                  world->machines[mate->machine].rack == world->machines[member->machine].rack,
              "j%d is in two racks", task->number);
}

int laws_allowance(const struct world *world)
{
    int allowance = world->most_unavailable;
    FOR_EACH (task, world->live)
        allowance -= (*task)->is_guarded ? task_count(*task, PHASE_TERMINATING) : 0;
    return allowance;
}

/* At most: with the room of members that may be on their way, and with a share of a card that is
 * no longer known as a whole one. */
static int kept_milli(const struct world *world, const struct task *task)
{
    int sum = 0;
    bool has_begun = task_count(task, PHASE_RUNNING) > 0 || (task->style && task->is_wounded);
    FOR_EACH_MEMBER (member, task) {
        bool is_coming = member->phase <= PHASE_PENDING && (has_begun || member->is_in_doubt);
        if (member->phase == PHASE_RUNNING || is_coming)
            sum += is_lost(world, member) ? task->cards * 1000 : task_milli(task);
    }
    return sum;
}

static void check_guarantees(const struct world *world, const struct task *asker,
                             const struct task *victim)
{
    for (int team = victim->team; !team_is_under(world, asker->team, team);
         team = world->teams[team].parent) {
        int milli = 0;
        FOR_EACH (task, world->live)
            milli += team_is_under(world, (*task)->team, team) ? kept_milli(world, *task) : 0;
        check(milli >= world->teams[team].guaranteed * 1000,
              "evicting j%d for j%d takes q%d under its guarantee", victim->number, asker->number,
              team);
    }
}

static bool is_owed(const struct world *world, const struct task *asker, const struct task *victim)
{
    bool has_guarantee = false;
    for (int team = asker->team; !team_is_under(world, victim->team, team);
         team = world->teams[team].parent) {
        int guaranteed = world->teams[team].guaranteed;
        if (guaranteed && room_used_milli(world, team) + task_milli(asker) > guaranteed * 1000)
            return false;
        has_guarantee |= guaranteed > 0;
    }
    return has_guarantee;
}

void laws_check_eviction(const struct world *world, const struct task *asker,
                         const struct member *victim)
{
    const struct task *task = victim->task;
    FOR_EACH_MEMBER (mate, task)
        check(task->minimum == 1 || mate->phase != PHASE_RUNNING || is_lost(world, mate) ||
                  mate->ordered_ms == world->now_ms ||
                  (mate->is_in_doubt && mate->started_ms == world->now_ms), /* and unseen so far */
              "j%d was evicted in part", task->number);
    if (!asker) {
        check(task->style, "j%d was evicted for nobody", task->number);
        return;
    }

    check_guarantees(world, asker, task);
    check(!tasks_share_application(asker, task), "j%d evicts its own application", asker->number);
    if (asker->priority > task->priority)
        return;
    check(asker->priority == task->priority && is_owed(world, asker, task),
          "j%d has no right to evict j%d", asker->number, task->number);
    check(!task->is_guarded || laws_allowance(world) >= 0, "reclaiming j%d breaks a budget",
          task->number);
}

bool laws_may_be_partial(const struct world *world, const struct task *task)
{
    return task->style == GANG_TASK_GROUPS && !task->is_hard &&
           world->now_ms >= GREATER(task->submitted_ms, task->evicted_ms) + GANG_DEADLINE_MS;
}

void laws_check_gang(const struct world *world, struct task *task)
{
    int running = task_count(task, PHASE_RUNNING);
    bool holds_room = false; /* pods on a node that is gone are the pod collector's to delete */
    FOR_EACH_MEMBER (member, task)
        holds_room |= member->phase == PHASE_RUNNING && !is_lost(world, member);
    bool is_short = holds_room && running < task->minimum && !laws_may_be_partial(world, task) &&
                    (task->style != GANG_TASK_GROUPS || task_count(task, PHASE_PENDING) > 0);
    task->short_ms = !is_short ? 0 : task->short_ms ? task->short_ms : world->now_ms;
    if (!is_short)
        return;

    check(task->is_wounded, "j%d was started in part", task->number);
    int64_t since_ms = GREATER(task->short_ms, world->troubled_until_ms);

    /* An eviction may be refused, and a Binding in doubt may land after it. */
    since_ms = GREATER(since_ms, task->ordered_ms);
    check(world->now_ms <= since_ms + GANG_DEADLINE_MS + DEADLINE_SLACK_MS,
          "j%d is short past its deadline", task->number);
}
