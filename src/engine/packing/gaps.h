/* What the unused part of a card is worth, given the shares that are expected.
 *
 * Each size of share has a price, and a gap is worth the dearest set of shares that fits it. Prices
 * move until the gaps and the idle cards would take in the sizes in the proportions in which they
 * come. So a small share that many gaps could hold is cheap, and those gaps are worth little. These
 * are the dual prices of the cutting-stock problem, found by multiplicative updates. */
#pragma once

#include "engine/packing/mix.h"
#include "model/gpu/ledger.h"

enum {
    WHOLE_GAP = 100, /* gaps and sizes are in percent of a card */
    MAX_CARD_CLASSES = 8,
    MAX_SHARE_SIZES = 48,
    CLASS_UNSHARED = 0, /* cards that are only given out whole */
};

/* Cards by their memory, since a share in MiB is another part of each. */
struct card_classes {
    int32_t memory_mib[MAX_CARD_CLASSES];
    size_t shared_count; /* those follow CLASS_UNSHARED */
};

/* Zeroed, it is empty. All cards are added before any share. */
struct gap_market {
    struct card_classes classes;
    double gaps[MAX_CARD_CLASSES][WHOLE_GAP + 1]; /* how many there are */
    double cards[MAX_CARD_CLASSES];
    struct share_size {
        uint8_t percent[MAX_CARD_CLASSES]; /* over WHOLE_GAP where it does not fit */
        double cards;                      /* its mean size */
        double demand;
    } sizes[MAX_SHARE_SIZES];
    size_t size_count;
};

/* In idle cards. */
struct gap_prices {
    struct card_classes classes;
    float worth[MAX_CARD_CLASSES][WHOLE_GAP + 1];
};

void gap_market_add_card(struct gap_market *market, const struct inventory *inventory,
                         const struct card *card, struct card_load load);
void gap_market_add_counted(struct gap_market *market, int64_t cards, int64_t idle_cards);

/* The size that is nearest to the portion, or NULL if no card could hold it. */
struct share_size *gap_market_find_size(struct gap_market *market, struct portion portion);

void gap_market_settle(const struct gap_market *market, struct gap_prices *ret);

/* The worth of a card that bears that load. */
float gap_worth(const struct gap_prices *prices, const struct inventory *inventory,
                const struct card *card, struct card_load load);
