#include "explain/defragment/floor.h"

#include "engine/card_fit.h"

enum {
    /* A mover's parts, which its cards divide among them so that it is counted once. */
    WHOLE_MOVER = 840
};

/* What the movers have of one card. */
struct card_relief {
    struct card_load load;
    size_t parts, fewest_parts;
};

static size_t floor_of_resource(const struct host *host, size_t resource, int64_t asked,
                                struct occupant *const *movers, size_t count)
{
    wide lack = host->used.fixed[resource] + asked - host->node->allocatable.fixed[resource];
    if (asked == 0 || lack <= 0)
        return 0;

    wide sum = 0;
    int64_t largest = 1;
    for (size_t i = 0; i < count; i++) {
        int64_t held = movers[i]->pod->shape->resources.fixed[resource];
        sum += held;
        largest = GREATER(largest, held);
    }
    return sum < lack ? FLOOR_NEVER : (size_t)((lack + largest - 1) / largest);
}

static void add_relief(struct card_relief *reliefs, const struct occupant *mover)
{
    FOR_EACH (share, mover->cards) {
        struct card_relief *relief = &reliefs[share->card];
        size_t parts = WHOLE_MOVER / mover->cards.count;
        relief->load = card_load_sum(relief->load, share->load);
        relief->fewest_parts = relief->parts ? LESSER(relief->fewest_parts, parts) : parts;
        relief->parts += parts;
    }
}

/* In parts of a mover. */
static size_t cost_of_card(const struct gpu_request *request, const struct gpu_ask *ask,
                           const struct card *card, struct card_load load,
                           const struct card_relief *relief)
{
    bool idle_only = request->idle_cards_only;
    struct card_load staying = {load.memory_mib - relief->load.memory_mib,
                                load.cores - relief->load.cores,
                                load.holders - relief->load.holders};
    if (card->vendor != ask->vendor || card_check_room(card, staying, ask, idle_only) ||
        card_check_suits(card, &request->rules[ask->vendor]))
        return FLOOR_NEVER;
    if (!card_check_room(card, load, ask, idle_only))
        return 0;
    bool bears_company = !card_check_room(card, (struct card_load){.holders = 1}, ask, idle_only);
    return bears_company ? relief->fewest_parts : relief->parts;
}

static size_t floor_of_ask(const struct gpu_request *request, const struct gpu_ask *ask,
                           const struct host *host, const struct card_relief *reliefs)
{
    const struct inventory *inventory = &host->node->inventory;
    if (!gpu_mode_has_cards(inventory->modes[ask->vendor]))
        return gpu_ask_is_whole(ask) ? 0 : FLOOR_NEVER;

    size_t costs[MAX_CARDS_PER_NODE], usable = 0, sum = 0; /* lowest first */
    for (size_t i = 0; i < inventory->cards.count; i++) {
        size_t cost = cost_of_card(request, ask, &inventory->cards.items[i],
                                   host->ledger.loads.items[i], &reliefs[i]);
        if (cost == FLOOR_NEVER)
            continue;
        size_t at = usable++;
        for (; at > 0 && costs[at - 1] > cost; at--)
            costs[at] = costs[at - 1];
        costs[at] = cost;
    }
    if (usable < (size_t)ask->count)
        return FLOOR_NEVER;
    for (size_t i = 0; i < (size_t)ask->count; i++)
        sum += costs[i];
    return (sum + WHOLE_MOVER - 1) / WHOLE_MOVER;
}

size_t floor_on(const struct pod *pod, const struct host *host, struct occupant *const *movers,
                size_t count)
{
    const struct shape *shape = pod->shape;
    size_t floor = 0;
    for (size_t i = 0; i < RESOURCE_FIXED && floor != FLOOR_NEVER; i++) {
        size_t own = floor_of_resource(host, i, shape->resources.fixed[i], movers, count);
        floor = GREATER(floor, own);
    }
    if (floor == FLOOR_NEVER || shape->gpus.asks.count == 0)
        return floor;

    struct card_relief reliefs[MAX_CARDS_PER_NODE];
    memset(reliefs, 0, host->node->inventory.cards.count * sizeof(*reliefs));
    for (size_t i = 0; i < count; i++)
        add_relief(reliefs, movers[i]);
    FOR_EACH (ask, shape->gpus.asks) {
        size_t own = floor_of_ask(&shape->gpus, ask, host, reliefs);
        floor = GREATER(floor, own);
    }
    return floor;
}

int64_t floor_capacity(const struct pod *pod, const struct node *node)
{
    int64_t most = INT32_MAX, cores = 0;
    for (size_t i = 0; i < RESOURCE_FIXED; i++)
        if (pod->shape->resources.fixed[i] > 0)
            most = LESSER(most, node->allocatable.fixed[i] / pod->shape->resources.fixed[i]);

    FOR_EACH (card, node->inventory.cards)
        cores += card->cores;
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (!ask->is_init && ask->cores > 0 &&
            gpu_mode_has_cards(node->inventory.modes[ask->vendor]))
            most = LESSER(most, cores / ((int64_t)ask->cores * GREATER(ask->count, 1)));
    return most;
}
