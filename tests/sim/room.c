/* Who holds which card, CPU and quota, from the world's own record. Nothing here calls berth.
 *
 * berth answers for every Binding of its own, whichever leader sent it and whatever the watches
 * show. Two things it cannot prevent: another scheduler's Binding, and one that an earlier leader
 * sent and that outlived its timeout. For those it answers from when it has been shown them, in all
 * but the repeats of a Binding in doubt. */
#include "world.h"

enum {
    WHOLE = 1000,
    ANY_USER = -1
};

typedef bool member_test(const struct member *member);

static bool is_bound(const struct member *member)
{
    return member->phase == PHASE_RUNNING || member->phase == PHASE_TERMINATING;
}

static bool is_bound_by_berth(const struct member *member)
{
    return is_bound(member) && !member->task->is_rivals && !member->is_unfenced;
}

static bool is_answered_for(const struct member *member)
{
    return member->is_offered || (is_bound(member) && !member->is_unseen);
}

int task_milli(const struct task *task)
{
    return task->share_mib ? task->share_mib * WHOLE / CARD_MIB : task->cards * WHOLE;
}

struct load {
    int milli[MOST_CARDS];
    int cpus;
    int unnamed; /* whole cards, of pods that do not record which */
};

static struct load load_on(const struct world *world, int machine, member_test *counts)
{
    struct load load = {0};
    FOR_EACH (each, world->live) {
        const struct task *task = *each;
        FOR_EACH_MEMBER (member, task) {
            if (member->machine != machine || !counts(member))
                continue;
            load.cpus += task->cpus;
            load.unnamed += member->cards ? 0 : task->cards;
            for (int card = 0; card < MOST_CARDS; card++)
                load.milli[card] += member->cards & 1U << card ? task_milli(task) / task->cards : 0;
        }
    }
    return load;
}

/* The name of something that the member uses and that is overcommitted, or NULL. */
static const char *find_excess(const struct load *load, const struct member *member)
{
    for (int card = 0; card < MOST_CARDS; card++)
        if (member->cards & 1U << card && load->milli[card] > WHOLE)
            return "a card";
    return member->task->cpus && load->cpus > MACHINE_CPUS ? "the CPU" : NULL;
}

static bool is_overcommitted(const struct world *world, const struct load *load,
                             const struct member *member)
{
    int cards = load->unnamed;
    for (int card = 0; card < MOST_CARDS; card++)
        cards += load->milli[card] > 0;
    return find_excess(load, member) || cards > world->machines[member->machine].cards;
}

static enum excuse excuse_of(const struct member *member)
{
    return member->task->is_rivals ? EXCUSE_RIVAL
           : member->is_unfenced   ? EXCUSE_UNFENCED
           : member->is_contested  ? EXCUSE_REPEATED
                                   : EXCUSE_CROSSED;
}

void room_check_landing(struct world *world, const struct member *member)
{
    struct load berths = load_on(world, member->machine, is_bound_by_berth);
    const char *excess = find_excess(&berths, member);
    check(!excess, "berth has given %s of n%d away twice, now to j%d", excess, member->machine,
          member->task->number);

    check(berths.unnamed <= world->machines[member->machine].cards,
          "berth has given away more cards than n%d has", member->machine);

    struct load all = load_on(world, member->machine, is_bound);
    if (is_overcommitted(world, &all, member)) {
        world->feats[FEAT_EXCUSED_CONFLICTS]++;
        world->excuses[excuse_of(member)]++;
    }
}

static int count_members(const struct task *task, member_test *counts)
{
    int count = 0;
    FOR_EACH_MEMBER (member, task)
        count += counts(member);
    return count;
}

static int used_milli(const struct world *world, int team, int user, member_test *counts)
{
    int sum = 0;
    FOR_EACH (task, world->live)
        if (team_is_under(world, (*task)->team, team) &&
            (user == ANY_USER || (*task)->user == user))
            sum += count_members(*task, counts) * task_milli(*task);
    return sum;
}

int room_used_milli(const struct world *world, int team)
{
    return used_milli(world, team, ANY_USER, is_bound);
}

static bool runs_in(const struct world *world, const struct task *task, int team)
{
    return team_is_under(world, task->team, team) && count_members(task, is_answered_for) > 0;
}

/* How many the team would have with the task's; 0 if that is among them already. */
static int applications_with(const struct world *world, int team, const struct task *newcomer)
{
    int count = 1;
    FOR_EACH (task, world->live) {
        if (!runs_in(world, *task, team))
            continue;
        if (tasks_share_application(*task, newcomer))
            return 0;
        bool is_first = true;
        for (struct task **earlier = world->live.items; earlier < task; earlier++)
            is_first &=
                !runs_in(world, *earlier, team) || !tasks_share_application(*earlier, *task);
        count += is_first;
    }
    return count;
}

/* The name of a limit that so many more members would break, or NULL. */
static const char *find_limit(const struct world *world, const struct team *teams,
                              const struct task *task, int members)
{
    int asked = members * task_milli(task);
    for (int team = task->team; team > 0; team = teams[team].parent) {
        const struct team *terms = &teams[team];
        if (terms->max &&
            used_milli(world, team, ANY_USER, is_answered_for) + asked > terms->max * WHOLE)
            return "its queue's maximum";
        if (terms->user_max &&
            used_milli(world, team, task->user, is_answered_for) + asked > terms->user_max * WHOLE)
            return "its user's limit";

        /* An application that ended unseen still seems to have a place that it would not get. */
        if (terms->max_applications && !(world->have_limits_moved && world_is_troubled(world)) &&
            applications_with(world, team, task) > terms->max_applications)
            return "the number of applications";
    }
    return NULL;
}

static unsigned usable_cards(const struct machine *machine)
{
    return ((1U << machine->cards) - 1) & ~machine->unhealthy & ~machine->missing;
}

static unsigned idle_cards(const struct machine *machine, const struct load *load)
{
    unsigned idle = 0;
    for (int card = 0; card < machine->cards; card++)
        idle |= load->milli[card] ? 0 : 1U << card;
    return idle;
}

static void check_limits(const struct world *world, const struct member *member)
{
    /* A gang is admitted whole, and its Bindings follow even if a limit has since been reached. */
    const struct task *task = member->task;
    if (member->is_admitted)
        return;
    const char *limit = find_limit(world, store_shown_teams(&world->store), task, 1);
    check(!limit, "j%d goes over %s", task->number, limit);
}

void room_offer(const struct world *world, struct member *member, int machine, unsigned cards)
{
    const struct task *task = member->task;
    check(!member->is_offered, "j%d is sent a second Binding", task->number);
    check_limits(world, member);
    member->is_offered = true;
    member->is_admitted = member->is_contested = false;
    member->machine = machine;
    member->cards = cards;

    const struct machine *shown = store_shown_machine(&world->store, machine);
    check(shown, "j%d is sent to n%d, which is known to be gone", task->number, machine);
    check(shown->is_counted ? !task->share_mib
                            : __builtin_popcount(cards & usable_cards(shown)) == task->cards,
          "j%d is not given %d cards that are known to work", task->number, task->cards);

    struct load load = load_on(world, machine, is_answered_for);
    const char *excess = find_excess(&load, member);
    check(!excess, "j%d is offered %s of n%d that is taken", task->number, excess, machine);
    check(__builtin_popcount(shown->is_counted ? usable_cards(shown) : idle_cards(shown, &load)) >=
              load.unnamed,
          "j%d leaves too few cards of n%d to pods without a record", task->number, machine);
}

void room_offer_again(const struct world *world, struct member *member)
{
    struct load load = load_on(world, member->machine, is_answered_for);
    member->is_contested = is_overcommitted(world, &load, member);
}

static int places_on(const struct machine *machine, const struct load *load,
                     const struct task *task)
{
    unsigned usable = usable_cards(machine);
    int idle = __builtin_popcount(usable & idle_cards(machine, load)) - load->unnamed;
    int places = task->share_mib ? 0 : GREATER(idle, 0) / task->cards;
    if (task->share_mib && !machine->is_counted && !load->unnamed)
        for (int card = 0; card < machine->cards; card++)
            if (usable & 1U << card)
                places += GREATER(WHOLE - load->milli[card], 0) / task_milli(task);
    return task->cpus ? LESSER(places, GREATER(MACHINE_CPUS - load->cpus, 0) / task->cpus) : places;
}

static bool has_places(const struct world *world, const struct task *task, const int *places)
{
    int in_rack[RACKS] = {0};
    for (int i = 0; i < world->machine_count; i++) {
        int *sum = &in_rack[task->needs_one_rack ? world->machines[i].rack : 0];
        *sum += places[i];
        if (*sum >= task->minimum)
            return true;
    }
    return false;
}

bool room_could_ever_fit(const struct world *world, const struct task *task)
{
    int milli = task->minimum * task_milli(task), places[MOST_MACHINES];
    for (int team = task->team; team > 0; team = world->teams[team].parent) {
        const struct team *terms = &world->teams[team];
        if ((terms->max && milli > terms->max * WHOLE) ||
            (terms->user_max && milli > terms->user_max * WHOLE))
            return false;
    }
    for (int i = 0; i < world->machine_count; i++)
        places[i] = places_on(&(struct machine){world->machines[i].cards,
                                                .is_counted = world->machines[i].is_counted},
                              &(struct load){0}, task);
    return has_places(world, task, places);
}

static bool has_limits(const struct world *world, const struct task *task)
{
    for (int team = task->team; team > 0; team = world->teams[team].parent)
        if (world->teams[team].max || world->teams[team].user_max ||
            world->teams[team].max_applications)
            return true;
    return false;
}

bool room_fits_now(const struct world *world, const struct task *task, unsigned held_machines,
                   bool is_quota_held)
{
    int places[MOST_MACHINES] = {0};
    for (int i = 0; i < world->machine_count; i++) {
        const struct machine *machine = &world->machines[i];
        struct load load = load_on(world, i, is_bound);
        is_quota_held |= machine->lost_until_ms > 0; /* where a share counts as a whole card */
        if (!machine->lost_until_ms && !machine->missing && !machine->unhealthy &&
            !(held_machines & 1U << i))
            places[i] = places_on(machine, &load, task);
    }
    return has_places(world, task, places) && !(is_quota_held && has_limits(world, task)) &&
           !find_limit(world, world->teams, task, task->minimum);
}

unsigned room_idle_cards(const struct world *world, int machine)
{
    struct load load = load_on(world, machine, is_bound);
    return idle_cards(&world->machines[machine], &load);
}
