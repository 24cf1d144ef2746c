/* What it costs to put a container on a card. Inline, since every node is asked. */
#pragma once

#include "engine/packing/appraisal.h"
#include "engine/query.h"

/* What a pod takes of one vendor's cards. */
struct card_take {
    int64_t idle_cards;
    int64_t added_milli, left_milli; /* over the chosen cards, in thousandths of a card */
    float worth;                     /* by which their gaps shrink, if there are prices */
};

static inline enum packing query_card_packing(const struct query *query)
{
    enum packing own = query->shape->gpus.card_packing;
    return (own ? own : query->settings->card_packing) == PACKING_SPREAD ? PACKING_SPREAD
                                                                         : PACKING_TIGHT;
}

/* Whoever says how cards are to be chosen has them chosen so. */
static inline bool leaves_cards_to_prices(const struct query *query)
{
    struct card_weights weights = query->shape->gpus.weights;
    return !query->shape->gpus.card_packing && query_card_packing(query) == PACKING_TIGHT &&
           weights.slots == 0 && weights.cores == weights.memory;
}

static inline float worth_lost(const struct query *query, const struct host *host,
                               const struct card *card, struct card_load before,
                               struct card_load after)
{
    const struct prices *prices = packer_prices(query->packer, card->vendor);
    const struct inventory *inventory = &host->node->inventory;
    return prices ? gap_worth(&prices->gaps, inventory, card, before) -
                        gap_worth(&prices->gaps, inventory, card, after)
                  : 0;
}

/* The lower the better, in 16 bits. Losses that differ by little are left to the other rules. */
static inline int64_t rank_loss(float worth)
{
    int64_t rank = (int64_t)(worth * WORTH_STEPS + 0.5F);
    return LESSER(GREATER(rank, 0), UINT16_MAX);
}

/* Adds one card, which the pod brings to the load `after`. */
static inline void card_take_add(const struct query *query, const struct host *host, size_t number,
                                 struct card_load after, struct card_take taken[VENDOR_COUNT])
{
    const struct card *card = &host->node->inventory.cards.items[number];
    struct card_load before = host->ledger.loads.items[number];
    struct card_take *take = &taken[card->vendor];
    int64_t after_milli = card_load_milli(after, card);
    take->idle_cards += before.holders == 0;
    take->added_milli += after_milli - card_load_milli(before, card);
    take->left_milli += 1000 - after_milli;
    take->worth += worth_lost(query, host, card, before, after);
}
