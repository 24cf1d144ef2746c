/* Random clusters, queue trees and jobs, so small that they collide often. */
#include "world.h"

int64_t roll_ms(const struct world *world, int most_seconds)
{
    return (int64_t)(1 + roll(world->dice, most_seconds)) * SECOND_MS;
}

int64_t roll_outage_ms(const struct world *world)
{
    int64_t outage_ms = roll_ms(world, 120);
    return outage_ms + (one_in(world->dice, 2) ? 2 * GANG_DEADLINE_MS : 0);
}

struct variety roll_variety(struct dice *dice)
{
    struct variety variety = {.guarantees = !one_in(dice, 5)};
    variety.limits = one_in(dice, 2);
    variety.priorities = one_in(dice, 2);
    variety.gangs = !one_in(dice, 4);
    return variety;
}

static void roll_machines(struct world *world, int most)
{
    struct dice *dice = world->dice;
    world->machine_count = 2 + roll(dice, most - 1);
    for (int i = 0; i < world->machine_count; i++) {
        world->machines[i].cards = i && one_in(dice, 3) ? 2 : MOST_CARDS;
        world->machines[i].is_counted = i && one_in(dice, 4);
        world->machines[i].rack = roll(dice, RACKS);
    }
    world->most_unavailable = roll(dice, 3);
}

static void roll_tree(struct world *world)
{
    world->team_count = 3 + roll(world->dice, MOST_TEAMS - 2);
    for (int i = 1; i < world->team_count; i++)
        world->teams[i].parent = one_in(world->dice, 2) ? 0 : roll(world->dice, i);
}

static int roll_up_to(struct dice *dice, int most, int chance)
{
    return most > 0 && one_in(dice, chance) ? 1 + roll(dice, most) : 0;
}

/* What a queue may still hand down to its children, if the file is to be valid. */
struct leeway {
    int guaranteed, max, user_max;
};

static struct leeway roll_team(struct dice *dice, struct team *team, const struct team *parent,
                               struct leeway *above, struct variety variety)
{
    *team = (struct team){team->parent, .sorts_fairly = one_in(dice, 4)};
    team->max = roll_up_to(dice, above->max, 3);
    struct leeway own = {.max = team->max ? team->max : above->max};
    own.guaranteed = LESSER(above->guaranteed, own.max);
    own.user_max = LESSER(above->user_max, own.max);
    if (variety.guarantees && !one_in(dice, 4)) {
        team->guaranteed = roll_up_to(dice, LESSER(own.guaranteed, 8), 1);
        own.guaranteed = team->guaranteed;
    } else {
        own.guaranteed /= 2;
    }
    above->guaranteed -= own.guaranteed;

    if (variety.limits) {
        team->user_max = roll_up_to(dice, own.user_max, 5);
        own.user_max = team->user_max ? team->user_max : own.user_max;
        team->max_applications = parent->max_applications
                                     ? roll_up_to(dice, parent->max_applications, 1)
                                     : roll_up_to(dice, 4, 4);
    }
    return own;
}

void roll_terms(struct world *world)
{
    int cards = 0;
    for (int i = 0; i < world->machine_count; i++)
        cards += world->machines[i].cards;

    struct leeway leeways[MOST_TEAMS] = {{cards, cards, cards}};
    for (int i = 1; i < world->team_count; i++) {
        int parent = world->teams[i].parent;
        leeways[i] = roll_team(world->dice, &world->teams[i], &world->teams[parent],
                               &leeways[parent], world->variety);
    }
}

void roll_cluster(struct world *world, int most_machines)
{
    roll_machines(world, most_machines);
    roll_tree(world);
    roll_terms(world);
}

static void roll_gang(struct dice *dice, struct task *task)
{
    task->style = (enum gang_style)(GANG_PLUGINS + roll(dice, 3));
    task->application = 0;
    task->size = 2 + roll(dice, task->cards > 1 ? 2 : MOST_MEMBERS - 1);
    task->minimum = task->size - one_in(dice, 5);
    task->needs_one_rack = one_in(dice, 4);
    task->prefers_one_rack = !task->needs_one_rack && one_in(dice, 4);
    task->is_hard = task->style == GANG_TASK_GROUPS && one_in(dice, 2);
    task->has_driver = task->style == GANG_TASK_GROUPS && one_in(dice, 2);
}

struct task roll_task(const struct world *world)
{
    static const int cards[] = {1, 1, 1, 1, 2, 2, 3, 4}, shares_mib[] = {0, 0, 0, 250, 500, 600};
    struct dice *dice = world->dice;
    struct task task = {.user = roll(dice, USERS)};
    do
        task.team = roll(dice, world->team_count);
    while (!team_is_leaf(world, task.team));

    task.priority = world->variety.priorities ? roll_up_to(dice, 2, 3) : 0;
    task.application = roll_up_to(dice, 3, 3);
    task.cards = cards[roll(dice, COUNT_OF(cards))];
    task.share_mib = task.cards == 1 ? shares_mib[roll(dice, COUNT_OF(shares_mib))] : 0;
    task.cpus = roll_up_to(dice, 5, 3);
    task.is_guarded = one_in(dice, 2);
    task.run_ms = (int64_t)(10 + roll(dice, 200)) * SECOND_MS;
    task.declared_ms = task.run_ms * roll(dice, 3);
    if (world->variety.gangs && one_in(dice, 3))
        roll_gang(dice, &task);
    return task;
}

struct task roll_rival_task(const struct world *world)
{
    struct task task = {.is_rivals = true, .cards = 1 + roll(world->dice, 2)};
    task.cpus = roll_up_to(world->dice, 5, 2);
    task.run_ms = roll_ms(world, 60);
    return task;
}
