#include "model/queue/holdings.h"

#include "model/host.h"

#include <string.h>

/* A cap's position is that of a fixed resource or, after those, of a vendor's measure. */
enum {
    POSITION_COUNT = RESOURCE_FIXED + VENDOR_COUNT * MEASURE_COUNT,
    POSITION_OTHER = -1
};

static const char *name_at(int position)
{
    if (position < RESOURCE_FIXED)
        return resources_name(NULL, (size_t)position);
    int share = position - RESOURCE_FIXED;
    const struct vendor_names *vendor = &VENDORS[share / MEASURE_COUNT];
    return share % MEASURE_COUNT == MEASURE_MEMORY ? vendor->memory : vendor->cores;
}

struct cap cap_make(const char *name, wide milli)
{
    for (int position = 0; position < POSITION_COUNT; position++)
        if (strcmp(name, name_at(position)) == 0)
            return (struct cap){name, milli, position};
    return (struct cap){name, milli, POSITION_OTHER};
}

struct cap cap_of_fixed(size_t position)
{
    return (struct cap){name_at((int)position), .position = (int)position};
}

bool cap_is_of_cards(const struct cap *cap)
{
    return cap->position >= RESOURCE_GPU && cap->position < RESOURCE_FIXED;
}

const struct cap *caps_find(struct caps caps, const char *name)
{
    FOR_EACH (cap, caps)
        if (strcmp(cap->name, name) == 0)
            return cap;
    return NULL;
}

/* 16 PiB: past any limit, yet a million pods that each ask it 64 times add up within 63 bits. */
#define MOST_ASKED_MIB (INT64_C(1) << 34)

struct ask_size {
    int64_t milli, memory_mib, cores;
};

static struct ask_size size_of(const struct gpu_ask *ask, int32_t card_mib)
{
    int64_t mib = gpu_ask_memory_mib(ask, &(struct card){.memory_mib = card_mib});
    int64_t of_memory = !ask->memory_mib ? (int64_t)ask->memory_percent * 10
                        : card_mib       ? mib * 1000 / card_mib
                                         : 1000;
    int64_t milli = GREATER(GREATER(of_memory, (int64_t)ask->cores * 10), 1);
    return (struct ask_size){LESSER(milli, 1000) * ask->count,
                             LESSER(mib * ask->count, MOST_ASKED_MIB),
                             (int64_t)ask->cores * ask->count};
}

/* An init container has ended before the next container starts. */
static void add_to_peak(int64_t *running, int64_t *peak, int64_t amount, bool is_init)
{
    *peak = GREATER(*peak, *running + amount);
    *running += is_init ? 0 : amount;
}

struct footprint footprint_on_cards(const struct pod *pod, const int32_t mib[VENDOR_COUNT])
{
    struct footprint peak = {.resources = pod->shape->resources}, running = {0};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        peak.resources.fixed[RESOURCE_GPU + vendor] = 0;

    FOR_EACH (ask, pod->shape->gpus.asks) {
        struct ask_size size = size_of(ask, mib[ask->vendor]);
        size_t cards = RESOURCE_GPU + ask->vendor;
        int64_t *now = running.shares.of[ask->vendor], *most = peak.shares.of[ask->vendor];
        add_to_peak(&running.resources.fixed[cards], &peak.resources.fixed[cards], size.milli,
                    ask->is_init);
        add_to_peak(&now[MEASURE_MEMORY], &most[MEASURE_MEMORY], size.memory_mib, ask->is_init);
        add_to_peak(&now[MEASURE_CORES], &most[MEASURE_CORES], size.cores, ask->is_init);
    }
    return peak;
}

static void note_smallest(int32_t mib[VENDOR_COUNT], const struct card *card)
{
    if (card && (mib[card->vendor] == 0 || card->memory_mib < mib[card->vendor]))
        mib[card->vendor] = card->memory_mib;
}

struct footprint footprint_of(const struct pod *pod, const struct host *host,
                              struct allocation allocation)
{
    int32_t given[VENDOR_COUNT] = {0}, listed[VENDOR_COUNT] = {0};
    if (host && host->node && pod->shape->gpus.asks.count > 0) {
        FOR_EACH (grant, allocation)
            note_smallest(given, inventory_find(&host->node->inventory, grant->uuid));
        FOR_EACH (card, host->node->inventory.cards)
            note_smallest(listed, card);
    }
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        given[vendor] = given[vendor] ? given[vendor] : listed[vendor];
    return footprint_on_cards(pod, given);
}

struct footprint footprint_of_node(const struct host *host)
{
    struct footprint offered = {.resources = host->node->allocatable};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        offered.resources.fixed[RESOURCE_GPU + vendor] =
            host->node->inventory.modes[vendor] == GPUS_COUNTED
                ? host_gpu_totals(host, vendor).cards * 1000
                : 0;
    FOR_EACH (card, host->node->inventory.cards)
        offered.resources.fixed[RESOURCE_GPU + card->vendor] += 1000;
    return offered;
}

void holdings_add(struct holdings *holdings, const struct footprint *footprint, int sign)
{
    usage_add(&holdings->usage, &footprint->resources, sign);
    if (footprint->class_count > 0)
        usage_add(&holdings->usage,
                  &(struct resources){
                      .others = {(struct amount *)footprint->classes, footprint->class_count}},
                  sign);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
            holdings->shares.of[vendor][measure] += footprint->shares.of[vendor][measure] * sign;
}

void holdings_free(struct holdings *holdings)
{
    VEC_FREE(holdings->usage.others);
}

wide holdings_milli(const struct holdings *holdings, const struct cap *cap)
{
    if (cap->position >= RESOURCE_FIXED) {
        int share = cap->position - RESOURCE_FIXED;
        return (wide)holdings->shares.of[share / MEASURE_COUNT][share % MEASURE_COUNT] * 1000;
    }
    if (cap->position != POSITION_OTHER) {
        bool is_in_milli = cap->position == RESOURCE_CPU || cap_is_of_cards(cap);
        return holdings->usage.fixed[cap->position] * (is_in_milli ? 1 : 1000);
    }
    FOR_EACH (entry, holdings->usage.others)
        if (symbol_is(entry->name, cap->name))
            return entry->value * 1000;
    return 0;
}

void holdings_list(const struct holdings *holdings, struct tally *tally)
{
    for (int position = 0; position < POSITION_COUNT; position++) {
        wide milli = holdings_milli(holdings, &(struct cap){.position = position});
        if (milli > 0)
            *tally_entry(tally, name_at(position)) += milli;
    }
    FOR_EACH (entry, holdings->usage.others)
        *tally_entry(tally, entry->name->text) += entry->value * 1000;
}
