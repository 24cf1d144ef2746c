#include "explain/defragment/bulk.h"

int64_t bulk_card_mib(const struct cluster *cluster)
{
    int64_t mib = 0;
    FOR_EACH (host, cluster->nodes) {
        FOR_EACH (card, (*host)->node->inventory.cards) {
            if (mib && mib != card->memory_mib)
                return 0;
            mib = card->memory_mib;
        }
    }
    return mib;
}

static wide left_of(const struct host *host, size_t resource)
{
    return GREATER(host->node->allocatable.fixed[resource] - host->used.fixed[resource], 0);
}

struct bulk bulk_free_on(const struct host *host, int64_t card_mib)
{
    const struct inventory *inventory = &host->node->inventory;
    struct bulk free = {
        {[BULK_CPU] = left_of(host, RESOURCE_CPU), [BULK_MEMORY] = left_of(host, RESOURCE_MEMORY)}};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        wide cards =
            inventory->modes[vendor] == GPUS_COUNTED ? left_of(host, RESOURCE_GPU + vendor) : 0;
        free.of[BULK_CORES] += cards * WHOLE_CARD_CORES;
        free.of[BULK_CARD_MIB] += cards * card_mib;
    }
    FOR_EACH (card, inventory->cards) {
        struct card_load load = host->ledger.loads.items[card - inventory->cards.items];
        if (!card->healthy || card->cordoned)
            continue;
        free.of[BULK_CORES] += GREATER(card->cores - load.cores, 0);
        free.of[BULK_CARD_MIB] += GREATER(card_mib - load.memory_mib, 0);
    }
    return free;
}

static struct bulk bulk_of(const struct pod *pod, int64_t card_mib, bool with_init)
{
    const struct shape *shape = pod->shape;
    const struct card card = {.memory_mib = (int32_t)card_mib};
    struct bulk bulk = {{[BULK_CPU] = shape->resources.fixed[RESOURCE_CPU],
                         [BULK_MEMORY] = shape->resources.fixed[RESOURCE_MEMORY]}};
    FOR_EACH (ask, shape->gpus.asks) {
        wide count = with_init || !ask->is_init ? ask->count : 0;
        bulk.of[BULK_CORES] += count * ask->cores;
        bulk.of[BULK_CARD_MIB] += card_mib ? count * gpu_ask_memory_mib(ask, &card) : 0;
    }
    return bulk;
}

struct bulk bulk_needed(const struct pod *pod, int64_t card_mib)
{
    return bulk_of(pod, card_mib, false);
}

struct bulk bulk_held(const struct pod *pod, int64_t card_mib)
{
    return bulk_of(pod, card_mib, true);
}

void bulk_add(struct bulk *sum, const struct bulk *more, int sign)
{
    for (enum bulk_measure measure = 0; measure < BULK_COUNT; measure++)
        sum->of[measure] += sign * more->of[measure];
}

enum bulk_measure bulk_find_lack(const struct bulk *bulk)
{
    enum bulk_measure measure = 0;
    while (measure < BULK_COUNT && bulk->of[measure] >= 0)
        measure++;
    return measure;
}
