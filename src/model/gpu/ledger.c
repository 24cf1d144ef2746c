#include "model/gpu/ledger.h"

struct card_load card_load_max(struct card_load a, struct card_load b)
{
    return (struct card_load){GREATER(a.memory_mib, b.memory_mib), GREATER(a.cores, b.cores),
                              GREATER(a.holders, b.holders)};
}

struct card_load card_load_of(const struct gpu_ask *ask, const struct card *card)
{
    return (struct card_load){gpu_ask_memory_mib(ask, card), ask->cores, 1};
}

int64_t card_load_milli(struct card_load load, const struct card *card)
{
    int64_t memory = LESSER(load.memory_mib, INT32_MAX) * 1000 / GREATER(card->memory_mib, 1);
    int64_t cores = load.cores * 1000 / GREATER(card->cores, 1);
    return LESSER(GREATER(memory, cores), 1000);
}

void ledger_reset(struct ledger *ledger, const struct inventory *inventory)
{
    VEC_RESERVE(ledger->loads, inventory->cards.count);
    ledger->loads.count = inventory->cards.count;
    FOR_EACH (card, inventory->cards) {
        struct card_load load = {.memory_mib = card->stray_mib};
        FOR_EACH (lingerer, card->lingerers)
            load = card_load_sum(load, lingerer->load);
        ledger->loads.items[card - inventory->cards.items] = load;
    }
    memset(ledger->unidentified, 0, sizeof(ledger->unidentified));
}

/* HAMi's settings can give more than was asked, and they settle what a request leaves open. Only
 * on a node that HAMi serves is its record believed to be the smaller. */
static struct card_load hami_load(const struct gpu_ask *ask, const struct card *card,
                                  const struct grant *grant, bool is_under_hami)
{
    struct card_load load = {grant->memory_mib, grant->cores, 1};
    return is_under_hami && ask->memory_percent == 100
               ? load
               : card_load_max(load, card_load_of(ask, card));
}

void pod_load_add(struct pod_load *pod, struct card_load container, bool is_init)
{
    struct card_load now = card_load_sum(pod->running, container);
    *pod = (struct pod_load){is_init ? pod->running : now, card_load_max(pod->peak, now)};
}

struct charge {
    struct pod_load load;
    const struct gpu_ask *last_holder;
};

/* False unless the record gives the container as many distinct cards as it asks for. Those that the
 * node does not list are added to `unlisted`: one that drops out must not free the others. */
static bool add_container(struct charge *charges, const struct inventory *inventory,
                          const struct gpu_ask *ask, struct allocation allocation,
                          int64_t *unlisted)
{
    int32_t found = 0, unknown = 0;
    FOR_EACH (grant, allocation) {
        if (grant->container != ask->container)
            continue;
        const struct card *card = inventory_find(inventory, grant->uuid);
        unknown += !card;
        if (!card || card->vendor != ask->vendor)
            continue;

        struct charge *charge = &charges[card - inventory->cards.items];
        if (charge->last_holder == ask)
            return false;
        charge->last_holder = ask;
        bool is_under_hami = inventory->modes[ask->vendor] == GPUS_UNDER_HAMI;
        pod_load_add(&charge->load,
                     is_under_hami || allocation.is_hamis
                         ? hami_load(ask, card, grant, is_under_hami)
                         : card_load_of(ask, card),
                     ask->is_init);
        found++;
    }
    *unlisted += ask->count - found;
    return found <= ask->count && found + unknown >= ask->count;
}

void ledger_charge(struct ledger *ledger, const struct inventory *inventory,
                   const struct gpu_request *request, const struct resources *resources,
                   struct allocation allocation)
{
    struct charge charges[MAX_CARDS_PER_NODE];
    memset(charges, 0, inventory->cards.count * sizeof(*charges));

    bool suits = true;
    size_t expected = 0;
    int64_t unlisted[VENDOR_COUNT] = {0};
    FOR_EACH (ask, request->asks) {
        if (gpu_mode_has_cards(inventory->modes[ask->vendor])) {
            suits =
                suits && add_container(charges, inventory, ask, allocation, &unlisted[ask->vendor]);
            expected += (size_t)ask->count;
        }
    }

    suits = suits && expected == allocation.count;
    for (size_t i = 0; suits && i < inventory->cards.count; i++)
        ledger->loads.items[i] = card_load_sum(ledger->loads.items[i], charges[i].load.peak);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        int64_t asked = LESSER(resources->fixed[RESOURCE_GPU + vendor], MAX_CARDS_PER_NODE);
        if (gpu_mode_has_cards(inventory->modes[vendor]))
            ledger->unidentified[vendor] += suits ? LESSER(unlisted[vendor], asked) : asked;
    }
}
