#include "engine/numa/need.h"

void amounts_add(struct amounts *sum, const struct amounts *more, int64_t times)
{
    for (size_t i = 0; i < MAX_ZONE_RESOURCES; i++)
        if (more->of[i])
            sum->of[i] = (int64_t)LESSER(sum->of[i] + (wide)more->of[i] * times,
                                         (wide)MAX_ZONE_AMOUNT * MAX_ZONES * 2);
}

bool amounts_are_zero(const struct amounts *amounts)
{
    return memcmp(amounts, &(struct amounts){0}, sizeof(*amounts)) == 0;
}

struct amounts amounts_beyond(const struct amounts *a, const struct amounts *b)
{
    struct amounts beyond;
    for (size_t i = 0; i < MAX_ZONE_RESOURCES; i++)
        beyond.of[i] = GREATER(a->of[i] - b->of[i], 0);
    return beyond;
}

static struct amounts amounts_of(const struct numa_topology *topology,
                                 const struct pinned_container *container)
{
    struct amounts amounts = {0};
    FOR_EACH (amount, container->amounts)
        for (size_t i = 0; i < topology->resources.count; i++)
            if (topology->resources.items[i].name == amount->name)
                amounts.of[i] = amount->value;
    return amounts;
}

struct pinned_total pinned_total_of(const struct numa_topology *topology, const struct shape *shape)
{
    struct pinned_total total = {0};
    FOR_EACH (container, shape->pins) {
        struct amounts now = amounts_of(topology, container);
        amounts_add(&now, &total.lasting, 1);
        for (size_t i = 0; i < topology->resources.count; i++)
            total.peak.of[i] = GREATER(total.peak.of[i], now.of[i]);
        if (!container->is_init)
            total.lasting = now;
    }
    return total;
}

/* The kubelet counts reserved CPUs and unhealthy devices here, but not reserved memory. */
int zones_to_hold(const struct numa_topology *topology, size_t resource, int64_t amount)
{
    const struct zone_resource *listed = &topology->resources.items[resource];
    int64_t sizes[MAX_ZONES];
    memcpy(sizes, listed->is_memory ? listed->allocatable : listed->capacity, sizeof(sizes));

    size_t width = 0;
    for (; amount > 0 && width < topology->zones.count; width++) {
        size_t largest = 0;
        for (size_t zone = 1; zone < topology->zones.count; zone++)
            if (sizes[zone] > sizes[largest])
                largest = zone;
        amount -= sizes[largest];
        sizes[largest] = 0;
    }
    return (int)width;
}

int zones_to_hold_memory(const struct numa_topology *topology, const struct amounts *amounts)
{
    int widest = 0;
    for (size_t i = 0; i < topology->resources.count; i++) {
        int width =
            topology->resources.items[i].is_memory ? zones_to_hold(topology, i, amounts->of[i]) : 0;
        widest = GREATER(widest, width);
    }
    return widest;
}

/* Each resource prefers only the narrowest sets that could hold it, and all must prefer one set. */
static int agreed_width(const struct numa_topology *topology, const struct amounts *amounts)
{
    int agreed = zones_to_hold_memory(topology, amounts);
    for (size_t i = 0; i < topology->resources.count; i++) {
        if (amounts->of[i] == 0 || topology->resources.items[i].is_memory)
            continue;
        int width = zones_to_hold(topology, i, amounts->of[i]);
        if (agreed && width != agreed)
            return 0;
        agreed = width;
    }
    return agreed > 1 && topology->policy == ALIGN_SINGLE_ZONE ? 0 : agreed;
}

static void add_need(struct zone_needs *needs, const struct numa_topology *topology,
                     struct zone_need need)
{
    if (amounts_are_zero(&need.amounts))
        return;
    need.width = agreed_width(topology, &need.amounts);
    VEC_PUSH(*needs, need);
}

struct zone_needs needs_of(const struct numa_topology *topology, const struct shape *shape)
{
    struct zone_needs needs = {0};
    if (topology->aligns_whole_pods)
        add_need(&needs, topology,
                 (struct zone_need){.amounts = pinned_total_of(topology, shape).peak});
    else
        FOR_EACH (container, shape->pins)
            add_need(&needs, topology,
                     (struct zone_need){container->name, container->is_init,
                                        .amounts = amounts_of(topology, container)});
    return needs;
}
