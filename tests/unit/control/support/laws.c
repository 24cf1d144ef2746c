/* What must hold, judged from the world's own record and never from control's books. */
#include "world.h"

enum {
    ANY_USER = -1,
    DEADLINE_SLACK_MS = 2 * SECOND_MS
};

static int member_milli(const struct task *task)
{
    return task->share_mib ? task->share_mib * 1000 / CARD_MIB : task->cards * 1000;
}

static int holders(const struct task *task)
{
    return task_count(task, PHASE_RUNNING) + task_count(task, PHASE_TERMINATING);
}

static int used_milli(const struct world *world, int team, int user)
{
    int sum = 0;
    FOR_EACH (task, world->live)
        if (team_is_under(world, (*task)->team, team) &&
            (user == ANY_USER || (*task)->user == user))
            sum += holders(*task) * member_milli(*task);
    return sum;
}

static bool share_application(const struct task *a, const struct task *b)
{
    return a == b || (a->application && a->application == b->application);
}

/* Those that run in the team, or 0 if the member's was among them before it. */
static int applications_with(const struct world *world, int team, const struct member *member)
{
    int count = 0, mates = 0;
    FOR_EACH (task, world->live) {
        if (!team_is_under(world, (*task)->team, team) || holders(*task) == 0)
            continue;
        bool is_first = true;
        for (struct task **earlier = world->live.items; earlier < task; earlier++)
            is_first &= !team_is_under(world, (*earlier)->team, team) || holders(*earlier) == 0 ||
                        !share_application(*earlier, *task);
        count += is_first;
        mates += share_application(*task, member->task) ? holders(*task) : 0;
    }
    return mates > 1 ? 0 : count;
}

static void check_limits(const struct world *world, const struct member *member)
{
    const struct task *task = member->task;
    for (int team = task->team; team > 0; team = world->teams[team].parent) {
        const struct team *terms = &world->teams[team];
        check(!terms->max || used_milli(world, team, ANY_USER) <= terms->max * 1000,
              "j%d takes q%d over its maximum", task->number, team);
        check(!terms->user_max || used_milli(world, team, task->user) <= terms->user_max * 1000,
              "j%d takes its user over the limit of q%d", task->number, team);
        check(!terms->max_applications ||
                  applications_with(world, team, member) <= terms->max_applications,
              "j%d is an application too many for q%d", task->number, team);
    }
}

static void check_card(const struct world *world, int machine, int card)
{
    int milli = 0;
    FOR_EACH (task, world->live)
        FOR_EACH_MEMBER (member, *task)
            if (member->started_ms && member->machine == machine && member->cards & 1U << card)
                milli += member_milli(*task) / (*task)->cards;
    check(milli <= (card < world->machines[machine].cards ? 1000 : 0), "n%d-%d is overcommitted",
          machine, card);
}

static void check_cpus(const struct world *world, int machine)
{
    int cpus = 0;
    FOR_EACH (task, world->live)
        FOR_EACH_MEMBER (member, *task)
            cpus += member->started_ms && member->machine == machine ? (*task)->cpus : 0;
    check(cpus <= MACHINE_CPUS, "n%d is overcommitted", machine);
}

static bool is_lost(const struct world *world, const struct member *member)
{
    return member->started_ms && world->machines[member->machine].lost_until_ms;
}

void laws_check_bind(const struct world *world, const struct member *member)
{
    const struct task *task = member->task;
    check(__builtin_popcount(member->cards) == task->cards, "j%d lacks cards", task->number);
    for (int card = 0; card < MOST_CARDS; card++)
        check_card(world, member->machine, card);
    check_cpus(world, member->machine);

    /* A Binding that is sent again was decided earlier, perhaps under another file. */
    if (!member->is_in_doubt)
        check_limits(world, member);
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
            sum += is_lost(world, member) ? task->cards * 1000 : member_milli(task);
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
        if (guaranteed &&
            used_milli(world, team, ANY_USER) + member_milli(asker) > guaranteed * 1000)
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
                  mate->ordered_ms == world->now_ms,
              "j%d was evicted in part", task->number);
    if (!asker) {
        check(task->style, "j%d was evicted for nobody", task->number);
        return;
    }

    check_guarantees(world, asker, task);
    check(!share_application(asker, task), "j%d evicts its own application", asker->number);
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
    bool is_short = running > 0 && running < task->minimum && !laws_may_be_partial(world, task) &&
                    (task->style != GANG_TASK_GROUPS || task_count(task, PHASE_PENDING) > 0);
    task->short_ms = !is_short ? 0 : task->short_ms ? task->short_ms : world->now_ms;
    if (!is_short)
        return;

    check(task->is_wounded, "j%d was started in part", task->number);
    int64_t since_ms = GREATER(task->short_ms, world->restarted_ms);
    FOR_EACH_MEMBER (member, task) /* an eviction that was refused is no fault of control's */
        since_ms = GREATER(since_ms, member->ordered_ms);
    check(world->now_ms <= since_ms + GANG_DEADLINE_MS + DEADLINE_SLACK_MS,
          "j%d is short past its deadline", task->number);
}

static int places_on(const struct machine *machine, const struct task *task)
{
    int places = task->share_mib ? machine->cards * LESSER(CARD_MIB / task->share_mib, CARD_SLOTS)
                                 : machine->cards / task->cards;
    return task->cpus ? LESSER(places, MACHINE_CPUS / task->cpus) : places;
}

static int places_in(const struct world *world, const struct task *task, int rack)
{
    int places = 0;
    for (int i = 0; i < world->machine_count; i++)
        if (!task->needs_one_rack || world->machines[i].rack == rack)
            places += places_on(&world->machines[i], task);
    return places;
}

bool laws_could_run(const struct world *world, const struct task *task)
{
    int milli = task->minimum * member_milli(task);
    for (int team = task->team; team > 0; team = world->teams[team].parent) {
        const struct team *terms = &world->teams[team];
        if ((terms->max && milli > terms->max * 1000) ||
            (terms->user_max && milli > terms->user_max * 1000))
            return false;
    }
    for (int rack = 0; rack < RACKS; rack++)
        if (places_in(world, task, rack) >= task->minimum)
            return true;
    return false;
}
