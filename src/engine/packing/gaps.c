#include "engine/packing/gaps.h"

enum {
    ROUNDS = 40,
    NO_FIT = WHOLE_GAP + 1,
    NO_SIZE = MAX_SHARE_SIZES,
};

/* The most that a price moves in the first round, as a part of itself. */
static const double FIRST_STEP = 0.3;
/* In idle cards. Without it, one size that few cards can hold would make all others seem free. */
static const double HIGHEST_PRICE = 2;
/* Pods go on coming when the cluster is full, so it counts as having this many more idle cards. */
static const double OVERFLOW = 0.15;
/* The part of a gap's worth that grows with its square, for sizes that have not been seen. */
static const double BEST_FIT = 0.03;

static bool is_shared(const struct inventory *inventory, const struct card *card)
{
    return card->slots > 1 && card->memory_mib > 0 && !inventory->refuses_shares[card->vendor];
}

static size_t nearest_class(const struct card_classes *classes, int32_t memory_mib)
{
    size_t nearest = CLASS_UNSHARED;
    int32_t least = INT32_MAX;
    for (size_t row = 1; row <= classes->shared_count && least > 0; row++) {
        int32_t distance = abs(classes->memory_mib[row] - memory_mib);
        if (distance < least) {
            least = distance;
            nearest = row;
        }
    }
    return nearest;
}

/* By the scarcer of memory and cores. */
static size_t gap_of(const struct card *card, struct card_load load)
{
    if (load.holders == 0 && load.memory_mib == 0)
        return WHOLE_GAP;
    if (load.holders >= card->slots || load.memory_mib >= card->memory_mib ||
        load.cores >= card->cores)
        return 0;
    double memory = (double)((card->memory_mib - load.memory_mib) * WHOLE_GAP) / card->memory_mib;
    double cores = (double)((card->cores - load.cores) * WHOLE_GAP) / card->cores;
    return (size_t)LESSER(LESSER(memory, cores), WHOLE_GAP - 1);
}

float gap_worth(const struct gap_prices *prices, const struct inventory *inventory,
                const struct card *card, struct card_load load)
{
    size_t gap = gap_of(card, load);
    if (gap == 0 || !is_shared(inventory, card))
        return prices->worth[CLASS_UNSHARED][gap];
    return prices->worth[nearest_class(&prices->classes, card->memory_mib)][gap];
}

void gap_market_add_card(struct gap_market *market, const struct inventory *inventory,
                         const struct card *card, struct card_load load)
{
    struct card_classes *classes = &market->classes;
    size_t row = CLASS_UNSHARED;
    if (is_shared(inventory, card)) {
        row = nearest_class(classes, card->memory_mib);
        if (classes->memory_mib[row] != card->memory_mib &&
            classes->shared_count + 1 < MAX_CARD_CLASSES) {
            row = ++classes->shared_count;
            classes->memory_mib[row] = card->memory_mib;
        }
    }
    market->cards[row]++;
    market->gaps[row][gap_of(card, load)]++;
}

void gap_market_add_counted(struct gap_market *market, int64_t cards, int64_t idle_cards)
{
    market->cards[CLASS_UNSHARED] += (double)cards;
    market->gaps[CLASS_UNSHARED][WHOLE_GAP] += (double)idle_cards;
}

/* Rounded down, as gaps are, so that shares which fit together are never thought not to. */
static uint8_t percent_of(struct portion portion, int32_t card_mib)
{
    if (card_mib == 0)
        return portion_is_whole(portion) ? WHOLE_GAP : NO_FIT;
    if (portion.memory_mib > card_mib)
        return NO_FIT;
    int64_t memory = portion.memory_mib > 0 ? (int64_t)portion.memory_mib * WHOLE_GAP / card_mib
                                            : portion.memory_percent;
    return (uint8_t)LESSER(GREATER(GREATER(memory, portion.cores), 1), NO_FIT);
}

static struct share_size measure(const struct gap_market *market, struct portion portion)
{
    struct share_size size = {0};
    double holders = 0;
    for (size_t row = 0; row <= market->classes.shared_count; row++) {
        size.percent[row] = percent_of(portion, market->classes.memory_mib[row]);
        if (size.percent[row] != NO_FIT) {
            holders += market->cards[row];
            size.cards += market->cards[row] * size.percent[row] / WHOLE_GAP;
        }
    }
    size.cards /= GREATER(holders, 1);
    return size;
}

struct share_size *gap_market_find_size(struct gap_market *market, struct portion portion)
{
    struct share_size size = measure(market, portion), *nearest = NULL;
    if (size.cards == 0)
        return NULL;

    int least = INT32_MAX;
    for (size_t i = 0; i < market->size_count && least > 0; i++) {
        int distance = 0;
        for (size_t row = 0; row < MAX_CARD_CLASSES; row++)
            distance += abs(market->sizes[i].percent[row] - size.percent[row]);
        if (distance < least) {
            least = distance;
            nearest = &market->sizes[i];
        }
    }
    if (least > 0 && market->size_count < MAX_SHARE_SIZES) {
        nearest = &market->sizes[market->size_count++];
        *nearest = size;
    }
    return nearest;
}

/* The dearest way to fill each gap of one class. */
struct filling {
    double worth[WHOLE_GAP + 1];
    uint8_t first[WHOLE_GAP + 1]; /* a size in it, or NO_SIZE if none fits */
};

static void fill(const struct gap_market *market, size_t row, const double *prices,
                 struct filling *ret)
{
    memset(ret->worth, 0, sizeof(ret->worth));
    memset(ret->first, NO_SIZE, sizeof(ret->first));
    for (size_t i = 0; i < market->size_count; i++) {
        size_t percent = market->sizes[i].percent[row];
        for (size_t gap = percent; gap <= WHOLE_GAP; gap++) {
            double worth = ret->worth[gap - percent] + prices[i];
            if (worth > ret->worth[gap]) {
                ret->worth[gap] = worth;
                ret->first[gap] = (uint8_t)i;
            }
        }
    }
}

/* Adds how many shares of each size the class would hold, if every gap were filled so. */
static void add_supply(const struct gap_market *market, size_t row, const struct filling *filling,
                       double *supply)
{
    double gaps[WHOLE_GAP + 1];
    memcpy(gaps, market->gaps[row], sizeof(gaps));
    gaps[WHOLE_GAP] += OVERFLOW * market->cards[row];
    for (size_t gap = WHOLE_GAP; gap > 0; gap--) {
        size_t first = filling->first[gap];
        if (first != NO_SIZE) {
            supply[first] += gaps[gap];
            gaps[gap - market->sizes[first].percent[row]] += gaps[gap];
        }
    }
}

/* Returns the mean worth of an idle card. */
static double survey(const struct gap_market *market, const double *prices,
                     struct filling *fillings, double *supply)
{
    double cards = 0, worth = 0;
    for (size_t row = 0; row <= market->classes.shared_count; row++) {
        fill(market, row, prices, &fillings[row]);
        add_supply(market, row, &fillings[row], supply);
        cards += market->cards[row];
        worth += market->cards[row] * fillings[row].worth[WHOLE_GAP];
    }
    return worth / cards;
}

/* Raises the price of each size that would run out of room before the others. */
static void adjust(const struct gap_market *market, double step, double *prices)
{
    struct filling fillings[MAX_CARD_CLASSES];
    double supply[MAX_SHARE_SIZES] = {0}, offered = 0, asked = 0;
    double idle_worth = survey(market, prices, fillings, supply);
    for (size_t i = 0; i < market->size_count; i++) {
        offered += prices[i] * supply[i];
        asked += prices[i] * market->sizes[i].demand;
    }
    for (size_t i = 0; i < market->size_count; i++) {
        double forecast = market->sizes[i].demand * offered / asked;
        double excess = (forecast - supply[i]) / (forecast + supply[i]);
        prices[i] = LESSER(prices[i] / idle_worth * (1 + step * excess), HIGHEST_PRICE);
    }
}

void gap_market_settle(const struct gap_market *market, struct gap_prices *ret)
{
    assert(market->size_count > 0);

    /* Prices circle the answer, so it is their mean over the later rounds. */
    double prices[MAX_SHARE_SIZES] = {0}, sums[MAX_SHARE_SIZES] = {0};
    for (size_t i = 0; i < market->size_count; i++)
        prices[i] = market->sizes[i].cards;
    for (int round = 0; round < ROUNDS; round++) {
        adjust(market, FIRST_STEP / (1 + 4.0 * round / ROUNDS), prices);
        for (size_t i = 0; round >= ROUNDS / 2 && i < market->size_count; i++)
            sums[i] += prices[i];
    }

    struct filling fillings[MAX_CARD_CLASSES];
    double idle_worth = survey(market, sums, fillings, (double[MAX_SHARE_SIZES]){0});
    ret->classes = market->classes;
    for (size_t row = 0; row <= market->classes.shared_count; row++) {
        for (size_t gap = 0; gap <= WHOLE_GAP; gap++) {
            double part = (double)gap / WHOLE_GAP, learnt = fillings[row].worth[gap] / idle_worth;
            ret->worth[row][gap] = (float)((1 - BEST_FIT) * learnt + BEST_FIT * part * part);
        }
    }
}
