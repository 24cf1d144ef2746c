#include "engine/numa/cards.h"

#include "engine/numa/numa.h"

static uint64_t ids_of(const struct numa_topology *topology, zone_set set)
{
    uint64_t ids = 0;
    for (; set; set &= set - 1)
        ids |= UINT64_C(1) << topology->zones.items[__builtin_ctz(set)];
    return ids;
}

/* Whether the need has the vendor's slots, and in `ret_has_more` whether it has anything else. */
static bool has_slots(const struct numa_topology *topology, const struct zone_need *need,
                      enum vendor vendor, bool *ret_has_more)
{
    bool has = false;
    *ret_has_more = false;
    for (size_t i = 0; i < topology->resources.count; i++) {
        bool is_slot = symbol_is(topology->resources.items[i].name, VENDORS[vendor].count);
        *(is_slot ? &has : ret_has_more) |= need->amounts.of[i] > 0;
    }
    return has;
}

static int32_t most_in_one_zone(const struct inventory *inventory, enum vendor vendor)
{
    int32_t counts[MAX_NUMA_ID + 1] = {0}, most = 0;
    FOR_EACH (card, inventory->cards) {
        if (card->vendor != vendor || card->numa < 0 || card->numa > MAX_NUMA_ID)
            continue;
        counts[card->numa]++;
        most = GREATER(most, counts[card->numa]);
    }
    return most;
}

static void plan_ask(struct card_plan *plan, const struct numa_topology *topology,
                     const struct inventory *inventory, const struct gpu_ask *ask, size_t position,
                     bool has_more)
{
    uint64_t wanted = plan->wanted.of[position];
    bool is_narrow = (wanted & (wanted - 1)) == 0;

    /* One zone may have the slots for more cards than it has. */
    bool must_spread = is_narrow && topology->policy != ALIGN_SINGLE_ZONE &&
                       ask->count > most_in_one_zone(inventory, ask->vendor);
    if (!must_spread && (has_more || is_narrow))
        plan->required.of[position] = has_more ? wanted : CARDS_IN_ANY_ONE_ZONE;
    plan->is_bound |= has_more && !must_spread;
}

bool card_plan_make(const struct query *query, const struct host *host,
                    const struct zone_view *view, const struct zone_needs *needs,
                    struct card_plan *ret)
{
    const struct inventory *inventory = &host->node->inventory;
    const struct gpu_request *request = &query->shape->gpus;
    if (request->asks.count == 0 || inventory->cards.count == 0 || needs->count == 0)
        return false;
    AUTO_FREE zone_set *sets = xcalloc(needs->count, sizeof(*sets));
    if (!admission_is_certain(
            &(struct admission){view->topology, needs, &view->forecast, .ret_sets = sets}) &&
        !admission_is_certain(
            &(struct admission){view->topology, needs, &view->stock, .ret_sets = sets}))
        return false;

    *ret = (struct card_plan){.numa = -1};
    for (size_t i = 0; i < LESSER(request->asks.count, MAX_GPU_CONTAINERS); i++) {
        const struct gpu_ask *ask = &request->asks.items[i];
        FOR_EACH (need, *needs) {
            bool has_more;
            if ((need->container && need->container != ask->container) ||
                !has_slots(view->topology, need, ask->vendor, &has_more))
                continue;
            ret->wanted.of[i] = ids_of(view->topology, sets[need - needs->items]);
            plan_ask(ret, view->topology, inventory, ask, i, has_more);
            if (ret->numa < 0) {
                ret->container = need->container;
                ret->numa = __builtin_ctzll(ret->wanted.of[i]);
            }
        }
    }
    return ret->numa >= 0;
}

static bool fit_within(const struct query *query, const struct host *host,
                       const struct card_zones *zones, struct card_choice *choice)
{
    choice->zones = zones;
    bool fits = cards_fit(query, host, &(struct judgement){0}, choice);
    choice->zones = NULL;
    return fits;
}

bool card_plan_fits(const struct query *query, const struct host *host,
                    const struct card_plan *plan, struct card_choice *choice)
{
    return fit_within(query, host, &plan->wanted, choice) ||
           fit_within(query, host, &plan->required, choice);
}

bool numa_cards_fit(const struct query *query, const struct host *host, struct card_choice *choice)
{
    const struct zone_view *view = query->zones ? zone_view_of(query->zones, query, host) : NULL;
    if (view) {
        AUTO_VEC struct zone_needs needs = needs_of(view->topology, query->shape);
        struct card_plan plan;
        if (card_plan_make(query, host, view, &needs, &plan) &&
            card_plan_fits(query, host, &plan, choice))
            return true;
    }
    return fit_within(query, host, NULL, choice);
}
