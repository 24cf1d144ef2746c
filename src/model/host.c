#include "model/host.h"

struct host *host_new(symbol name)
{
    struct host *host = NEW(struct host);
    host->name = symbol_retain(name);
    return host;
}

void host_free(struct host *host)
{
    symbol_release(host->name);
    VEC_FREE(host->residents);
    VEC_FREE(host->used.others);
    VEC_FREE(host->ledger.loads);
    free(host);
}

int64_t host_free_amount(const struct host *host, const char *resource)
{
    wide left = resources_named(&host->node->allocatable, resource);
    FOR_EACH (resident, host->residents)
        left -= resources_named(&resident->pod->shape->resources, resource);
    return wide_clamp(GREATER(left, 0));
}

struct allocation resident_allocation(const struct resident *resident)
{
    return resident->hold ? resident->hold->allocation : resident->pod->allocation;
}

static void charge_cards(struct host *host, const struct resident *resident)
{
    const struct shape *shape = resident->pod->shape;
    if (host->node && shape->gpus.asks.count > 0)
        ledger_charge(&host->ledger, &host->node->inventory, &shape->gpus, &shape->resources,
                      resident_allocation(resident));
}

/* What a pod holds depends on the inventory too, so the ledger is rebuilt, never reduced. */
static void rebuild_ledger(struct host *host)
{
    static const struct inventory no_cards;
    ledger_reset(&host->ledger, host->node ? &host->node->inventory : &no_cards);
    FOR_EACH (resident, host->residents)
        charge_cards(host, resident);
}

void host_set_node(struct host *host, const struct node *node)
{
    host->node = node;
    rebuild_ledger(host);
}

void host_add(struct host *host, struct resident resident)
{
    VEC_PUSH(host->residents, resident);
    usage_add(&host->used, &resident.pod->shape->resources, 1);
    host->unreadable_pods += pod_is_unreadable(resident.pod);
    charge_cards(host, &resident);
    sieve_add(&host->sieve, resident.pod);
}

/* Nothing can be taken out of a sieve, so it is made anew once most of its pods have gone. */
static void tidy_sieve(struct host *host)
{
    if (host->sieve.pods <= host->residents.count * 2)
        return;
    host->sieve = (struct sieve){0};
    FOR_EACH (resident, host->residents)
        sieve_add(&host->sieve, resident->pod);
}

void host_drop(struct host *host, struct resident resident)
{
    struct resident *found = host->residents.items + host->residents.count;
    do {
        assert(found > host->residents.items);
        found--;
    } while (found->pod != resident.pod || found->hold != resident.hold);
    *found = VEC_POP(host->residents);

    usage_add(&host->used, &resident.pod->shape->resources, -1);
    host->unreadable_pods -= pod_is_unreadable(resident.pod);
    if (resident.pod->shape->gpus.asks.count > 0)
        rebuild_ledger(host);
    tidy_sieve(host);
}

struct gpu_totals host_gpu_totals(const struct host *host, enum vendor vendor)
{
    const struct inventory *inventory = &host->node->inventory;
    struct gpu_totals totals = {0};
    int64_t whole = host->ledger.unidentified[vendor];

    if (inventory->modes[vendor] == GPUS_COUNTED) {
        totals.cards = LESSER(host->node->allocatable.fixed[RESOURCE_GPU + vendor], INT32_MAX);
        totals.idle_cards = totals.cards;
        whole = wide_clamp(host->used.fixed[RESOURCE_GPU + vendor]);
    }
    FOR_EACH (card, inventory->cards) {
        struct card_load load = host->ledger.loads.items[card - inventory->cards.items];
        if (card->vendor != vendor || (load.holders == 0 && (!card->healthy || card->cordoned)))
            continue;
        totals.cards++;
        totals.idle_cards += load.holders == 0;
        totals.taken_milli += card_load_milli(load, card);
    }

    whole = LESSER(whole, totals.idle_cards);
    totals.idle_cards -= whole;
    /* A card that no pod holds may have been counted already, for its stray memory. */
    totals.taken_milli = LESSER(totals.taken_milli + whole * 1000, totals.cards * 1000);
    return totals;
}

struct gpu_totals gpu_totals_sum(struct gpu_totals a, struct gpu_totals b)
{
    return (struct gpu_totals){a.cards + b.cards, a.taken_milli + b.taken_milli,
                               a.idle_cards + b.idle_cards};
}
