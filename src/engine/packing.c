#include "engine/packing.h"

#include "engine/cards.h"

/* Adds a less significant part to a score. `cost` is held to `bits` bits, and lower is better. */
static int64_t then_lowest(int64_t score, int bits, int64_t cost)
{
    int64_t most = (INT64_C(1) << bits) - 1;
    return score << bits | (most - GREATER(LESSER(cost, most), 0));
}

/* In thousandths, once the pod is there. */
static int64_t fraction_free(const struct query *query, const struct host *host, size_t resource)
{
    wide total = host->node->allocatable.fixed[resource];
    wide left = total - host->used.fixed[resource] - query->shape->resources.fixed[resource];
    return total > 0 ? (int64_t)(GREATER(left, 0) * 1000 / total) : 0;
}

static struct gpu_totals all_gpus(const struct host *host)
{
    struct gpu_totals sum = {0};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        sum = gpu_totals_sum(sum, host_gpu_totals(host, vendor));
    return sum;
}

static int64_t gpu_fraction_free(struct gpu_totals gpus)
{
    return gpus.cards > 0 ? 1000 - gpus.taken_milli / gpus.cards : 0;
}

/* A pod with no GPU goes where there is most to spare beyond what the free GPUs will need. */
static int64_t score_without_gpus(const struct query *query, const struct host *host)
{
    int64_t cpu = fraction_free(query, host, RESOURCE_CPU);
    int64_t memory = fraction_free(query, host, RESOURCE_MEMORY);
    int64_t pods = (int64_t)host->residents.count;
    if (query->shape->gpus.node_packing == PACKING_TIGHT)
        return then_lowest(then_lowest(0, 12, cpu + memory), 20, (1 << 20) - pods);

    int64_t spare = cpu + memory - 2 * gpu_fraction_free(all_gpus(host));
    return then_lowest(then_lowest(0, 12, 2000 - spare), 20, pods);
}

/* Whether the cards left free would have less than half their part of the node's CPU or memory. */
static bool starves_gpus(const struct query *query, const struct host *host,
                         struct gpu_totals after)
{
    int64_t scarcest = LESSER(fraction_free(query, host, RESOURCE_CPU),
                              fraction_free(query, host, RESOURCE_MEMORY));
    return scarcest * 2 < gpu_fraction_free(after);
}

static struct card_choice choose_cards(const struct query *query, const struct host *host)
{
    struct card_choice choice = {0};
    cards_fit(query, host, &(struct judgement){0}, &choice);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        if (host->node->inventory.modes[vendor] == GPUS_COUNTED) {
            int64_t count = LESSER(query->shape->resources.fixed[RESOURCE_GPU + vendor], INT32_MAX);
            choice.idle_cards_opened += count;
            choice.added_milli += count * 1000;
        }
    }
    return choice;
}

int64_t packing_score(const struct query *query, const struct host *host)
{
    if (!query->shape->wants_gpus)
        return score_without_gpus(query, host);

    struct card_choice choice = choose_cards(query, host);
    struct gpu_totals before = all_gpus(host), after = before;
    after.taken_milli += choice.added_milli;
    int64_t cpu = fraction_free(query, host, RESOURCE_CPU), score = 0;

    enum packing own = query->shape->gpus.node_packing;
    if ((own ? own : query->settings->node_packing) == PACKING_SPREAD) {
        score = then_lowest(score, 10, 1000 - gpu_fraction_free(before));
        score = then_lowest(score, 10, 1000 - gpu_fraction_free(after));
        return then_lowest(score, 10, 1000 - cpu);
    }

    score = then_lowest(score, 1, starves_gpus(query, host, after));

    /* Fill a gap before opening a card, and a node before opening another; then leave the least. */
    if (query_card_packing(query) == PACKING_TIGHT) {
        score = then_lowest(score, 8, choice.idle_cards_opened);
        score = then_lowest(score, 14, choice.left_milli);
    }
    score = then_lowest(score, 1, before.idle_cards == before.cards);
    score = then_lowest(score, 20, after.cards * 1000 - after.taken_milli);
    return then_lowest(score, 10, 1000 - cpu);
}
