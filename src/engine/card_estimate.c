/* What a pod would take of a node, for packing to score. The usual request needs no search. */
#include "engine/card_fit.h"
#include "engine/cards.h"

static bool asks_for_any_one_card(const struct query *query)
{
    const struct gpu_request *request = &query->shape->gpus;
    return request->asks.count == 1 && request->asks.items[0].count == 1 &&
           !request->asks.items[0].is_init && !request->by_numa_first &&
           !request->is_topology_aware && leaves_cards_to_prices(query);
}

/* It takes the card that loses least, and then the fullest. */
static void estimate_one_card(const struct query *query, const struct host *host,
                              struct card_take taken[VENDOR_COUNT])
{
    const struct gpu_request *request = &query->shape->gpus;
    const struct gpu_ask *ask = request->asks.items;
    const struct card *best = NULL, *last_idle = NULL, *cards = host->node->inventory.cards.items;
    int64_t best_rank = INT64_MAX;
    FOR_EACH (card, host->node->inventory.cards) {
        struct card_load before = host->ledger.loads.items[card - cards];
        bool is_idle = before.holders == 0 && before.memory_mib == 0;
        if (card->vendor != ask->vendor || before.cores + ask->cores > card->cores ||
            (is_idle && last_idle && last_idle->memory_mib == card->memory_mib) ||
            card_check_room(card, before, ask, request->idle_cards_only) ||
            card_check_suits(card, &request->rules[ask->vendor]))
            continue;
        last_idle = is_idle ? card : last_idle;

        struct card_load after = card_load_sum(before, card_load_of(ask, card));
        int64_t rank = rank_loss(worth_lost(query, host, card, before, after));
        rank = (rank << 1 | is_idle) << 10 | (1000 - card_load_milli(after, card));
        if (rank < best_rank) {
            best_rank = rank;
            best = card;
        }
    }
    if (best)
        card_take_add(
            query, host, (size_t)(best - cards),
            card_load_sum(host->ledger.loads.items[best - cards], card_load_of(ask, best)), taken);
}

static struct card_take take_counted(const struct query *query, enum vendor vendor)
{
    const struct prices *prices = packer_prices(query->packer, vendor);
    int64_t count = LESSER(query->shape->resources.fixed[RESOURCE_GPU + vendor], INT32_MAX);
    float each = prices ? prices->gaps.worth[CLASS_UNSHARED][WHOLE_GAP] : 0;
    return (struct card_take){count, count * 1000, .worth = (float)count * each};
}

void cards_estimate(const struct query *query, const struct host *host,
                    struct card_take taken[VENDOR_COUNT])
{
    struct card_choice choice = {.follows_prices = true};
    if (asks_for_any_one_card(query))
        estimate_one_card(query, host, choice.taken);
    else if (host->node->inventory.cards.count > 0)
        cards_fit(query, host, &(struct judgement){0}, &choice);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        taken[vendor] = host->node->inventory.modes[vendor] == GPUS_COUNTED
                            ? take_counted(query, vendor)
                            : choice.taken[vendor];
}
