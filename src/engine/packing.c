/* A pod goes where the least worth is destroyed. Best fit settles ties, and so decides alone while
 * there are no prices. So it does for a pod that itself asks for binpack. */
#include "engine/packing.h"

#include "engine/cards.h"
#include "engine/packing/appraisal.h"

enum {
    LOSS_BITS = 20
};

/* Adds a less significant part to a score. `cost` is held to `bits` bits, and lower is better. */
static int64_t then_lowest(int64_t score, int bits, int64_t cost)
{
    int64_t most = (INT64_C(1) << bits) - 1;
    return score << bits | (most - GREATER(LESSER(cost, most), 0));
}

/* Once the pod is there. */
static int64_t amount_left(const struct query *query, const struct host *host, size_t resource)
{
    wide left = host->node->allocatable.fixed[resource] - host->used.fixed[resource] -
                query->shape->resources.fixed[resource];
    return (int64_t)GREATER(left, 0);
}

/* Likewise, in thousandths. */
static int64_t fraction_free(const struct query *query, const struct host *host, size_t resource)
{
    double total = (double)host->node->allocatable.fixed[resource];
    return total > 0 ? (int64_t)((double)amount_left(query, host, resource) * 1000 / total) : 0;
}

static int64_t gpu_fraction_free(struct gpu_totals gpus)
{
    return gpus.cards > 0 ? 1000 - gpus.taken_milli / gpus.cards : 0;
}

/* The leading part of a score. A loss can be negative: a pod that asks for little CPU leaves more
 * for each of the other cards. */
static int64_t score_loss(const struct query *query, const struct host *host,
                          const struct appraisal *now, const struct card_take *taken)
{
    float loss = now->worth;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct room room = now->rooms[vendor];
        if (room.cards == 0)
            continue;
        room.cpu_milli = (float)amount_left(query, host, RESOURCE_CPU);
        room.memory_bytes = (float)amount_left(query, host, RESOURCE_MEMORY);
        room.cards -= (float)taken[vendor].added_milli / 1000;
        room.idle_cards -= (float)taken[vendor].idle_cards;
        room.gap_worth -= taken[vendor].worth;
        room.is_untouched &= taken[vendor].idle_cards == 0;
        loss -= prices_appraise(packer_prices(query->packer, vendor), &room);
    }
    double steps = (double)loss * WORTH_STEPS + (1 << (LOSS_BITS - 1)) + 0.5;
    return then_lowest(0, LOSS_BITS, (int64_t)steps);
}

/* Among equals, it goes where there is most to spare beyond what the free GPUs will need. */
static int64_t score_without_gpus(const struct query *query, const struct host *host,
                                  const struct appraisal *now)
{
    int64_t cpu = fraction_free(query, host, RESOURCE_CPU);
    int64_t memory = fraction_free(query, host, RESOURCE_MEMORY);
    int64_t pods = (int64_t)host->residents.count;
    enum packing own = query->shape->gpus.node_packing;
    if (own == PACKING_TIGHT)
        return then_lowest(then_lowest(0, 12, cpu + memory), 20, (1 << 20) - pods);

    int64_t score = 0, spare = cpu + memory - 2 * gpu_fraction_free(now->gpus);
    if (own != PACKING_SPREAD && query->settings->node_packing != PACKING_SPREAD)
        score = score_loss(query, host, now, (struct card_take[VENDOR_COUNT]){0});
    return then_lowest(then_lowest(score, 12, 2000 - spare), 20, pods);
}

int64_t packing_score(const struct query *query, const struct host *host)
{
    const struct appraisal *now = packer_appraise(query->packer, host);
    if (!query->shape->wants_gpus)
        return score_without_gpus(query, host, now);

    struct card_take taken[VENDOR_COUNT], all = {0};
    cards_estimate(query, host, taken);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        all.idle_cards += taken[vendor].idle_cards;
        all.added_milli += taken[vendor].added_milli;
        all.left_milli += taken[vendor].left_milli;
    }
    struct gpu_totals before = now->gpus, after = before;
    after.taken_milli += all.added_milli;
    int64_t cpu = fraction_free(query, host, RESOURCE_CPU);

    enum packing own = query->shape->gpus.node_packing;
    if ((own ? own : query->settings->node_packing) == PACKING_SPREAD) {
        int64_t score = then_lowest(0, 10, 1000 - gpu_fraction_free(before));
        score = then_lowest(score, 10, 1000 - gpu_fraction_free(after));
        return then_lowest(score, 10, 1000 - cpu);
    }

    /* Leave the free cards at least half their part of the node's CPU and memory. */
    int64_t scarcest = LESSER(cpu, fraction_free(query, host, RESOURCE_MEMORY));
    int64_t score = own ? 0 : score_loss(query, host, now, taken);
    score = then_lowest(score, 1, scarcest * 2 < gpu_fraction_free(after));

    /* Fill a gap before opening a card, and a node before opening another; then leave the least. */
    if (query_card_packing(query) == PACKING_TIGHT) {
        score = then_lowest(score, 4, all.idle_cards);
        score = then_lowest(score, 10, all.left_milli);
    }
    score = then_lowest(score, 1, before.idle_cards == before.cards);
    score = then_lowest(score, 17, after.cards * 1000 - after.taken_milli);
    return then_lowest(score, 10, 1000 - cpu);
}

uint64_t packing_epoch(const struct query *query)
{
    return packer_epoch(query->packer);
}
