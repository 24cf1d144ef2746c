/* The fault simulation. Each seed makes a cluster and a workload, picks some of the faults, lets
 * them rage while jobs arrive, and then stops them and lets every job run out. */
#include <stdio.h>

#include "world.h"

enum {
    QUICK_SEEDS = 160
};

static const char *const FEAT_NAMES[FEAT_COUNT] = {
    [FEAT_STEPS] = "steps of control",
    [FEAT_WHOLE_CARDS_BOUND] = "pods bound to whole cards",
    [FEAT_SHARES_BOUND] = "pods bound to shares",
    [FEAT_COUNTED_CARDS_BOUND] = "pods bound to nodes without an inventory",
    [FEAT_GANG_MEMBERS_BOUND] = "members of gangs bound",
    [FEAT_QUEUE_REFUSALS] = "refusals by a queue's limit",
    [FEAT_PREEMPTIONS] = "evictions to make room",
    [FEAT_SHORT_GANG_EVICTIONS] = "evictions from short gangs",
    [FEAT_ORPHANS_FINISHED] = "pods that finished on an unknown node",
    [FEAT_BINDS_OVERTAKEN] = "Bindings that met a bound pod or a namesake",
    [FEAT_UNFENCED_BINDS] = "Bindings that landed under a later leader",
    [FEAT_MEMORIES_CHECKED] = "decisions compared with a new engine's",
    [FEAT_EXCUSED_CONFLICTS] = "conflicts that are excused",
};

static const char *const EXCUSE_NAMES[EXCUSE_COUNT] = {
    [EXCUSE_RIVAL] = "the second scheduler took room in use",
    [EXCUSE_UNFENCED] = "an earlier leader's late Binding did",
    [EXCUSE_CROSSED] = "a Binding was sent before either was shown",
    [EXCUSE_REPEATED] = "a Binding in doubt was repeated after that",
};

static int64_t fired[FAULT_COUNT], feats[FEAT_COUNT], excuses[EXCUSE_COUNT];

/* With all of them at once, the frequent would hide the rare. */
static struct faults roll_faults(struct dice *dice)
{
    struct faults faults = {.rarity = 1 + one_in(dice, 3)};
    int in_four = 1 + roll(dice, 3);
    for (enum fault_type fault = 0; fault < FAULT_COUNT; fault++)
        faults.enabled |= roll(dice, 4) < in_four ? 1U << fault : 0;
    return faults;
}

static void run_seed(struct dice *dice)
{
    struct world world = {dice, .variety = roll_variety(dice), .audits_every_step = true};
    world.variety.priorities |= one_in(dice, 2);
    world.forgoes_reservations = one_in(dice, 4);
    world.evictions_per_minute = one_in(dice, 8) ? 4 : 0;
    world.faults = roll_faults(dice);
    roll_cluster(&world, 3);
    world_start(&world);

    for (int left = 4 + roll(dice, 5); left > 0; left--) {
        struct task task = roll_task(&world);
        if (task.style) { /* long enough to meet its deadline, should it be left short */
            task.run_ms += GANG_DEADLINE_MS;
            task.declared_ms += task.declared_ms ? GANG_DEADLINE_MS : 0;
        }
        world_submit(&world, task);
        world_run(&world, (int64_t)roll(dice, 25) * SECOND_MS);
    }
    world_run(&world, roll_ms(&world, 90));
    world_run_out(&world);
    world_finish(&world);

    for (enum fault_type fault = 0; fault < FAULT_COUNT; fault++)
        fired[fault] += world.faults.fired[fault];
    for (enum feat feat = 0; feat < FEAT_COUNT; feat++)
        feats[feat] += world.feats[feat];
    for (enum excuse excuse = 0; excuse < EXCUSE_COUNT; excuse++)
        excuses[excuse] += world.excuses[excuse];
}

/* False if it never happened. */
static bool report(const char *name, int64_t count)
{
    printf("%12lld  %s\n", (long long)count, name);
    return count > 0;
}

int main(void)
{
    int64_t seeds = run_seeds(QUICK_SEEDS, run_seed);
    bool has_all = report("seeds passed", seeds);
    for (enum feat feat = 0; feat < FEAT_COUNT; feat++)
        has_all &= report(FEAT_NAMES[feat], feats[feat]);
    puts("Excuses:");
    for (enum excuse excuse = 0; excuse < EXCUSE_COUNT; excuse++)
        report(EXCUSE_NAMES[excuse], excuses[excuse]);
    puts("Faults:");
    for (enum fault_type fault = 0; fault < FAULT_COUNT; fault++)
        has_all &= report(fault_name(fault), fired[fault]);

    if (has_all || seeds < QUICK_SEEDS)
        return 0;
    fputs("Something above never happened, so these seeds show less than they should.\n", stderr);
    return 1;
}
