#include "explain/overview/stranding.h"

#include "engine/card_fit.h"

/* What keeps a size off a card. The later, the more it tells. */
enum lack {
    LACK_UNTRIED, /* no size suits the card */
    LACK_CARDS,
    LACK_MEMORY,
    LACK_CPU,
    LACK_PODS,
    LACK_NOTHING,
};

static void add_size(struct sizes *sizes, const struct shape *shape, const char *resource,
                     struct gpu_ask ask)
{
    VEC_PUSH(*sizes, (struct size){resource, ask, shape->resources.fixed[RESOURCE_CPU],
                                   shape->resources.fixed[RESOURCE_MEMORY]});
}

static struct gpu_ask ask_for_whole(int64_t count)
{
    return (struct gpu_ask){.count = (int32_t)LESSER(count, INT32_MAX),
                            .memory_percent = 100,
                            .cores = WHOLE_CARD_CORES};
}

static void add_sizes(struct sizes *sizes, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    FOR_EACH (ask, shape->gpus.asks)
        add_size(sizes, shape, VENDORS[ask->vendor].count, *ask);
    FOR_EACH (other, shape->resources.others)
        if (resource_counts_cards(other->name->text))
            add_size(sizes, shape, other->name->text, ask_for_whole(other->value));
    if (pod->claims.count > 0)
        add_size(sizes, shape, CLAIMED_DEVICES, ask_for_whole(1));
}

static int compare_asks(const struct size *a, const struct size *b)
{
    int order = a->resource == b->resource ? 0 : strcmp(a->resource, b->resource);
    order = order ? order : COMPARE(a->ask.count, b->ask.count);
    order = order ? order : COMPARE(a->ask.memory_percent, b->ask.memory_percent);
    order = order ? order : COMPARE(a->ask.memory_mib, b->ask.memory_mib);
    return order ? order : COMPARE(a->ask.cores, b->ask.cores);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct size *a = left, *b = right;
    int order = compare_asks(a, b);
    order = order ? order : COMPARE(a->cpu_milli, b->cpu_milli);
    return order ? order : COMPARE(a->memory_bytes, b->memory_bytes);
}

void sizes_gather(const struct cluster *cluster, struct sizes *sizes)
{
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD])
        if (pod_is_resident(pod) || pod_is_pending(pod))
            add_sizes(sizes, pod);
    SORT(*sizes, compare_sizes);

    size_t kept = 0;
    FOR_EACH (size, *sizes) {
        const struct size *last = kept > 0 ? &sizes->items[kept - 1] : NULL;
        if (!last || compare_asks(last, size) != 0 || size->memory_bytes < last->memory_bytes)
            sizes->items[kept++] = *size;
    }
    sizes->count = kept;
}

static bool has_rest(const struct lot *lot)
{
    return !lot->view.fault && lot->view.held_milli < WHOLE_MILLI;
}

static bool suits(const struct node *node, const struct lot *lot, const struct size *size)
{
    if (lot->view.fault || !text_equal(lot->resource, size->resource))
        return false;
    if (!lot->card || node->inventory.refuses_shares[lot->card->vendor])
        return gpu_ask_is_whole(&size->ask);
    return !card_check_room(lot->card, (struct card_load){0}, &size->ask, false);
}

static bool has_room(const struct lot *lot, const struct size *size)
{
    return lot->card ? !card_check_room(lot->card, lot->load, &size->ask, false) : has_rest(lot);
}

/* Of the node as a whole. */
static enum lack find_lack(const struct host *host, const struct size *size,
                           const struct lots *lots)
{
    const int64_t *offered = host->node->allocatable.fixed;
    const wide *used = host->used.fixed;
    int64_t suiting = 0, open = 0;
    FOR_EACH (lot, *lots) {
        if (suits(host->node, lot, size)) {
            suiting += lot->copies;
            open += has_room(lot, size) ? lot->copies : 0;
        }
    }
    if (suiting < size->ask.count || offered[RESOURCE_CPU] < size->cpu_milli ||
        offered[RESOURCE_MEMORY] < size->memory_bytes || offered[RESOURCE_PODS] == 0)
        return LACK_UNTRIED;
    if (open < size->ask.count)
        return LACK_CARDS;
    if (used[RESOURCE_PODS] >= offered[RESOURCE_PODS])
        return LACK_PODS;
    if (size->cpu_milli > 0 && used[RESOURCE_CPU] + size->cpu_milli > offered[RESOURCE_CPU])
        return LACK_CPU;
    if (size->memory_bytes > 0 &&
        used[RESOURCE_MEMORY] + size->memory_bytes > offered[RESOURCE_MEMORY])
        return LACK_MEMORY;
    return LACK_NOTHING;
}

/* Raises the lack of each card that the size suits. Returns whether any is still in doubt. */
static bool try_size(const struct host *host, const struct size *size, const struct lots *lots,
                     enum lack *lacks)
{
    enum lack of_node = find_lack(host, size, lots);
    bool is_in_doubt = of_node == LACK_UNTRIED;
    for (size_t i = 0; of_node != LACK_UNTRIED && i < lots->count; i++) {
        const struct lot *lot = &lots->items[i];
        if (has_rest(lot) && suits(host->node, lot, size)) {
            enum lack lack = has_room(lot, size) ? of_node : LACK_CARDS;
            lacks[i] = GREATER(lacks[i], lack);
        }
        is_in_doubt |= has_rest(lot) && lacks[i] != LACK_NOTHING;
    }
    return is_in_doubt;
}

const char *stranding_mark(const struct host *host, const struct sizes *sizes, struct lots *lots)
{
    static const char *const names[LACK_NOTHING] = {NULL, "fragments", "memory", "cpu", "pods"};
    AUTO_FREE enum lack *lacks = xcalloc(lots->count + 1, sizeof(*lacks));
    FOR_EACH (size, *sizes)
        if (!try_size(host, size, lots, lacks))
            break;

    enum lack telling = LACK_UNTRIED;
    for (size_t i = 0; i < lots->count; i++) {
        if (lacks[i] != LACK_UNTRIED && lacks[i] != LACK_NOTHING) {
            lots->items[i].is_stranded = true;
            telling = GREATER(telling, lacks[i]);
        }
    }
    return names[telling];
}
