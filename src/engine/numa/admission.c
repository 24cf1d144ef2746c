#include "engine/numa/admission.h"

enum {
    WALK_BUDGET = 256,
    MAX_CHOICES = 2 * MAX_ZONES,
};

/* After some of the pod's containers. */
struct progress {
    struct zone_stock stock;
    int64_t reusable[MAX_ZONE_RESOURCES][MAX_ZONES]; /* left by init containers, and not free */
};

struct choices {
    zone_set items[MAX_CHOICES];
    size_t count;
};

struct walk {
    struct admission *admission;
    const struct numa_topology *topology;
    struct amounts unplaced, unsettled; /* the latter with all the rivals */
    int budget;
    bool has_ended; /* along the lowest choices */
};

/* The next greater set of as many zones, which is the kubelet's order of preference. */
static zone_set next_set(zone_set set)
{
    zone_set lowest = set & -set, carried = set + lowest;
    return carried | ((set ^ carried) / lowest) >> 2;
}

static int64_t room_in(const struct progress *progress, size_t resource, zone_set set)
{
    int64_t room = 0;
    for (; set; set &= set - 1)
        room += progress->stock.free[resource][__builtin_ctz(set)] +
                progress->reusable[resource][__builtin_ctz(set)];
    return room;
}

static int64_t reusable_in(const struct progress *progress, size_t resource, zone_set set)
{
    int64_t reusable = 0;
    for (; set; set &= set - 1)
        reusable += progress->reusable[resource][__builtin_ctz(set)];
    return reusable;
}

/* Others cannot take what is reusable. */
static bool lacks(const struct progress *progress, const struct zone_need *need, size_t resource,
                  zone_set set, int64_t taken)
{
    int64_t asked = need->amounts.of[resource];
    return asked > 0 && asked > reusable_in(progress, resource, set) &&
           asked > room_in(progress, resource, set) - taken;
}

static bool has_room(const struct walk *walk, const struct progress *progress,
                     const struct zone_need *need, zone_set set, const struct amounts *taken)
{
    for (size_t i = 0; i < walk->topology->resources.count; i++)
        if (lacks(progress, need, i, set, taken->of[i]))
            return false;
    return true;
}

/* What rules the set out for a resource, whatever room it has. */
static enum misfit check_rules(const struct walk *walk, const struct progress *progress,
                               const struct zone_need *need, size_t resource, zone_set set)
{
    const struct zone_stock *stock = &progress->stock;
    zone_set all = (1U << walk->topology->zones.count) - 1;
    if (need->amounts.of[resource] == 0)
        return MISFIT_NONE;
    if (!walk->topology->resources.items[resource].is_memory)
        return reusable_in(progress, resource, all & ~set) > 0 ? MISFIT_REUSE : MISFIT_NONE;

    bool mixes = need->width == 1
                     ? set & stock->joined
                     : set & stock->lone || (set & stock->joined && set != stock->joined);
    return mixes ? MISFIT_MEMORY_GROUP : MISFIT_NONE;
}

static bool is_possible(const struct walk *walk, const struct progress *progress,
                        const struct zone_need *need, zone_set set)
{
    for (size_t i = 0; i < walk->topology->resources.count; i++)
        if (lacks(progress, need, i, set, 0) || check_rules(walk, progress, need, i, set))
            return false;
    return true;
}

static bool one_stays_open(const struct walk *walk, const struct progress *progress,
                           const struct zone_need *need, const struct choices *choices)
{
    if (need->width > 1 || choices->count < 2 || !walk->admission->rivals)
        return false;
    struct amounts spare[MAX_CHOICES] = {0};
    for (size_t zone = 0; zone < choices->count; zone++)
        for (size_t i = 0; i < walk->topology->resources.count; i++)
            spare[zone].of[i] = room_in(progress, i, choices->items[zone]) - need->amounts.of[i] -
                                walk->unplaced.of[i];
    return !rivals_could_fill(walk->admission->rivals, &need->amounts, spare, choices->count);
}

/* The sets that the kubelet could choose. False if it could find none. */
static bool find_choices(const struct walk *walk, const struct progress *progress,
                         const struct zone_need *need, struct choices *choices)
{
    zone_set end = 1U << walk->topology->zones.count;
    for (zone_set set = (1U << need->width) - 1; set && set < end; set = next_set(set)) {
        if (!is_possible(walk, progress, need, set))
            continue;
        if (choices->count == MAX_CHOICES)
            return false;
        choices->items[choices->count++] = set;
        if (has_room(walk, progress, need, set, &walk->unsettled))
            return true;
    }
    return one_stays_open(walk, progress, need, choices);
}

/* Returns what is still wanted. */
static int64_t draw(int64_t *from, zone_set set, int64_t wanted, int64_t *drawn)
{
    for (; set; set &= set - 1) {
        int zone = __builtin_ctz(set);
        int64_t part = LESSER(from[zone], wanted);
        from[zone] -= part;
        drawn[zone] += part;
        wanted -= part;
    }
    return wanted;
}

static void take(const struct numa_topology *topology, struct progress *progress,
                 const struct zone_need *need, zone_set set)
{
    for (size_t i = 0; i < topology->resources.count; i++) {
        int64_t drawn[MAX_ZONES] = {0};
        int64_t wanted = draw(progress->reusable[i], set, need->amounts.of[i], drawn);
        draw(progress->stock.free[i], set, wanted, drawn);
        for (size_t zone = 0; need->is_init && zone < topology->zones.count; zone++)
            progress->reusable[i][zone] += drawn[zone];
        if (need->amounts.of[i] > 0 && topology->resources.items[i].is_memory)
            *(need->width > 1 ? &progress->stock.joined : &progress->stock.lone) |= set;
    }
}

static void report_zone(const struct walk *walk, const struct progress *progress,
                        const struct zone_need *need, size_t zone, struct refusal refusal)
{
    const struct numa_topology *topology = walk->topology;
    refusal.zone.id = topology->zones.items[zone];
    for (size_t i = 0; i < topology->resources.count; i++) {
        refusal.subject = topology->resources.items[i].name->text;
        refusal.asked = need->amounts.of[i];
        refusal.free = room_in(progress, i, 1U << zone);
        refusal.total = topology->resources.items[i].allocatable[zone];
        refusal.zone.unsettled = walk->unsettled.of[i];
        refusal.zone.width = need->width ? need->width : zones_to_hold(topology, i, refusal.asked);

        enum misfit rule = check_rules(walk, progress, need, i, 1U << zone);
        if (need->width == 0)
            refusal.zone.misfit = refusal.asked > 0 && zone == 0 ? MISFIT_WIDTH : MISFIT_NONE;
        else if (rule == MISFIT_MEMORY_GROUP || (rule && need->width == 1))
            refusal.zone.misfit = rule;
        else
            refusal.zone.misfit = lacks(progress, need, i, 1U << zone, walk->unsettled.of[i])
                                      ? MISFIT_ROOM
                                      : MISFIT_NONE;

        bool is_moot =
            need->width == 0 && topology->policy == ALIGN_SINGLE_ZONE && refusal.zone.width == 1;
        if (refusal.zone.misfit && !is_moot)
            VEC_PUSH(*walk->admission->details, refusal);
    }
}

static void report(const struct walk *walk, const struct progress *progress,
                   const struct zone_need *need)
{
    const struct numa_topology *topology = walk->topology;
    struct refusal refusal = {misalignment(topology), .blocker = &topology->meta,
                              .zone.container = need->container};
    for (size_t zone = 0; walk->admission->details && zone < topology->zones.count; zone++)
        report_zone(walk, progress, need, zone, refusal);
}

static bool admit_from(struct walk *walk, const struct progress *progress, size_t position)
{
    struct admission *admission = walk->admission;
    if (position == admission->needs->count) {
        if (admission->ret_stock && !walk->has_ended)
            *admission->ret_stock = progress->stock;
        walk->has_ended = true;
        return true;
    }

    const struct zone_need *need = &admission->needs->items[position];
    struct choices choices = {0};
    if (--walk->budget < 0 || !find_choices(walk, progress, need, &choices)) {
        report(walk, progress, need);
        return false;
    }
    admission->has_choices |= choices.count > 1;
    if (admission->ret_sets && !walk->has_ended)
        admission->ret_sets[position] = choices.items[0];

    for (size_t i = 0; i < choices.count; i++) {
        struct progress next = *progress;
        take(walk->topology, &next, need, choices.items[i]);
        if (!admit_from(walk, &next, position + 1))
            return false;
    }
    return true;
}

bool admission_is_certain(struct admission *admission)
{
    struct walk walk = {admission, admission->topology, .budget = WALK_BUDGET};
    if (admission->unplaced)
        walk.unsettled = walk.unplaced = *admission->unplaced;
    if (admission->rivals)
        amounts_add(&walk.unsettled, &admission->rivals->total, 1);
    return admit_from(&walk, &(struct progress){.stock = *admission->stock}, 0);
}
