#include "world.h"

static const struct {
    const char *name;
    int odds; /* one in so many seconds, or so many writes or lists */
} FAULTS[FAULT_COUNT] = {
    [FAULT_WATCH_DELAYED] = {"watch delayed", 12},
    [FAULT_WATCHES_REORDERED] = {"watches reordered across kinds", 2},
    [FAULT_WATCH_CUT] = {"watch cut and resumed", 40},
    [FAULT_WATCH_EXPIRED] = {"watch expired", 30},
    [FAULT_LIST_SLOW] = {"list slow", 6},
    [FAULT_LIST_CUT] = {"list cut short", 8},
    [FAULT_WRITE_SLOW] = {"write slow", 2},
    [FAULT_BIND_REFUSED] = {"Binding refused", 8},
    [FAULT_BIND_LOST] = {"Binding lost", 8},
    [FAULT_BIND_REPLY_LOST] = {"Binding's reply lost", 5},
    [FAULT_BIND_FALSE_CONFLICT] = {"Binding stored, but answered with 409", 10},
    [FAULT_BIND_LATE] = {"Binding outlives its timeout", 10},
    [FAULT_EVICTION_REFUSED] = {"eviction refused", 2},
    [FAULT_EVICTION_REPLY_LOST] = {"eviction's reply lost", 2},
    [FAULT_POD_RECREATED] = {"pod recreated under its name", 15},
    [FAULT_MEMBER_LOST] = {"member of a gang deleted, and remade late", 8},
    [FAULT_JOB_RECREATED] = {"job run again under its name", 25},
    [FAULT_JOB_CANCELLED] = {"job cancelled", 80},
    [FAULT_NODE_LOST] = {"node lost", 50},
    [FAULT_CARD_UNHEALTHY] = {"card unhealthy", 30},
    [FAULT_CARD_MISSING] = {"card missing", 30},
    [FAULT_TERMS_CHANGED] = {"queue file and budget changed", 80},
    [FAULT_RIVAL] = {"second scheduler's pod", 25},
    [FAULT_CRASH] = {"leader crashed", 70},
    [FAULT_HANDOVER] = {"leader handed over", 60},
    [FAULT_LEADER_PAUSED] = {"leader paused past its lease", 25},
};

const char *fault_name(enum fault_type fault)
{
    return FAULTS[fault].name;
}

bool fault_strikes(struct world *world, enum fault_type fault)
{
    struct faults *faults = &world->faults;
    if (!(faults->enabled & 1U << fault) ||
        !one_in(world->dice, FAULTS[fault].odds * faults->rarity))
        return false;
    faults->fired[fault]++;
    world_trace(world, "FAULT: %s", fault_name(fault));
    return true;
}

static void strike_machine(struct world *world, int number)
{
    const struct machine *machine = &world->machines[number];
    if (machine->lost_until_ms)
        return;
    unsigned card = 1U << roll(world->dice, machine->cards);
    if (fault_strikes(world, FAULT_NODE_LOST))
        world_lose_machine(world, number, roll_outage_ms(world));
    else if (!machine->ailing_until_ms && fault_strikes(world, FAULT_CARD_UNHEALTHY))
        world_ail_cards(world, number, card, 0);
    else if (!machine->ailing_until_ms && fault_strikes(world, FAULT_CARD_MISSING))
        world_ail_cards(world, number, 0, card);
}

static void strike_task(struct world *world, struct task *task)
{
    struct member *member = &task->members[roll(world->dice, task->size)];
    if (member->phase != PHASE_ABSENT && fault_strikes(world, FAULT_POD_RECREATED))
        world_recreate_member(world, member, 0);
    else if (task->style && member->phase == PHASE_RUNNING &&
             fault_strikes(world, FAULT_MEMBER_LOST))
        world_recreate_member(world, member, roll_outage_ms(world));
    else if (fault_strikes(world, FAULT_JOB_RECREATED))
        world_rerun_task(world, task);
    else if (fault_strikes(world, FAULT_JOB_CANCELLED))
        world_end_task(world, task);
}

void faults_roam(struct world *world)
{
    if (world->control && fault_strikes(world, FAULT_CRASH))
        leader_stop(world, LEASE_MS);
    if (world->control && !world->is_draining && fault_strikes(world, FAULT_HANDOVER))
        world->is_draining = true;
    if (world->control)
        watches_disturb(world);

    strike_machine(world, roll(world->dice, world->machine_count));
    if (world->live.count > 0)
        strike_task(world, world->live.items[roll(world->dice, (int)world->live.count)]);
    if (fault_strikes(world, FAULT_RIVAL))
        world_submit(world, roll_rival_task(world));
    if (fault_strikes(world, FAULT_TERMS_CHANGED)) {
        world->most_unavailable = roll(world->dice, 3);
        roll_terms(world);
        world_reload_queues(world);
    }
}
