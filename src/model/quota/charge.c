#include "model/quota/charge.h"

/* The size of card to reckon with, by vendor; or this, to leave that vendor's asks out. */
enum {
    NOT_CHARGED = -1
};

struct card_sizes {
    int32_t mib[VENDOR_COUNT];
};

void gpu_amounts_add(struct gpu_amounts *sum, const struct gpu_amounts *more)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
            sum->of[vendor][measure] += more->of[vendor][measure];
}

static struct card_sizes sizes_on(const struct host *host, bool largest)
{
    struct card_sizes sizes;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        sizes.mib[vendor] = NOT_CHARGED;
    if (!host->node)
        return sizes;
    FOR_EACH (card, host->node->inventory.cards) {
        int32_t *size = &sizes.mib[card->vendor];
        if (*size == NOT_CHARGED || (card->memory_mib > *size) == largest)
            *size = card->memory_mib;
    }
    return sizes;
}

/* With `reuses`, the containers that follow an init container take over its cards. */
static struct gpu_amounts estimate(const struct pod *pod, struct card_sizes sizes, bool reuses)
{
    struct gpu_amounts running = {0}, peak = {0};
    FOR_EACH (ask, pod->shape->gpus.asks) {
        if (sizes.mib[ask->vendor] == NOT_CHARGED)
            continue;
        struct card card = {.memory_mib = sizes.mib[ask->vendor]};
        const int64_t each[MEASURE_COUNT] = {gpu_ask_memory_mib(ask, &card), ask->cores};
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++) {
            int64_t now = running.of[ask->vendor][measure] +
                          each[measure] * LESSER(ask->count, MAX_CARDS_PER_NODE);
            peak.of[ask->vendor][measure] = GREATER(peak.of[ask->vendor][measure], now);
            if (!ask->is_init || !reuses)
                running.of[ask->vendor][measure] = now;
        }
    }
    return peak;
}

struct gpu_amounts charge_at_least(const struct pod *pod, const struct host *host)
{
    return estimate(pod, sizes_on(host, false), true);
}

struct gpu_amounts charge_at_most(const struct pod *pod, const struct host *host)
{
    return estimate(pod, sizes_on(host, true), false);
}

/* On a node that lists cards. A record that does not suit could stand for the largest. */
static struct gpu_amounts charge_listed(const struct pod *pod, const struct host *host,
                                        struct allocation allocation)
{
    const struct inventory *inventory = &host->node->inventory;
    struct card_load loads[MAX_CARDS_PER_NODE];
    memset(loads, 0, inventory->cards.count * sizeof(*loads));
    struct ledger alone = {.loads = {loads, inventory->cards.count, COUNT_OF(loads)}};
    ledger_charge(&alone, inventory, &pod->shape->gpus, &pod->shape->resources, allocation);

    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (alone.unidentified[vendor] > 0)
            return estimate(pod, sizes_on(host, true), true);

    struct gpu_amounts sum = {0};
    for (size_t i = 0; i < inventory->cards.count; i++) {
        int64_t *amounts = sum.of[inventory->cards.items[i].vendor];
        amounts[MEASURE_MEMORY] += loads[i].memory_mib;
        amounts[MEASURE_CORES] += loads[i].cores;
    }
    return sum;
}

/* A node may be gone, or have lost its inventory, while its pods run on. Only their records then
 * show how large the cards are. A whole card with no record was handed out by count. */
static struct gpu_amounts charge_unlisted(const struct pod *pod, const struct host *host,
                                          struct allocation allocation)
{
    struct card_sizes listed = sizes_on(host, true), sizes;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        sizes.mib[vendor] = NOT_CHARGED;
    FOR_EACH (ask, pod->shape->gpus.asks) {
        int32_t *size = &sizes.mib[ask->vendor];
        if (listed.mib[ask->vendor] != NOT_CHARGED)
            continue;
        if (!gpu_ask_is_whole(ask))
            *size = GREATER(*size, 0);
        FOR_EACH (grant, allocation) {
            if (grant->container != ask->container || ask->memory_percent == 0)
                continue;
            int64_t percent = ask->memory_percent;
            int64_t implied = ((int64_t)grant->memory_mib * 100 + percent - 1) / percent;
            *size = GREATER(*size, (int32_t)LESSER(implied, INT32_MAX));
        }
    }
    return estimate(pod, sizes, true);
}

struct gpu_amounts charge_of(const struct pod *pod, const struct host *host,
                             struct allocation allocation)
{
    struct gpu_amounts sum = charge_unlisted(pod, host, allocation);
    if (host->node && host->node->inventory.cards.count > 0) {
        struct gpu_amounts listed = charge_listed(pod, host, allocation);
        gpu_amounts_add(&sum, &listed);
    }
    return sum;
}
