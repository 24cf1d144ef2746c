/* Containers take their cards in the order that they start, each the best that is left for it. If a
 * later one finds none, earlier ones try their next best, within a budget. Links and prices have no
 * say in whether a pod fits: they guide a second search, whose answer is taken if it finds one. */
#include "engine/cards.h"

#include "engine/card_fit.h"
#include "engine/card_links.h"

enum {
    SEARCH_BUDGET = 256,
    GUIDED_SEARCH_BUDGET = 32,
};

struct search {
    const struct query *query;
    const struct gpu_request *request;
    const struct host *host;
    const struct card_zones *zones; /* or NULL */
    const struct card *cards;
    size_t card_count;
    int budget;
    bool smallest_first;
    bool any_will_do; /* only whether one container fits is asked, so cards need no ranking */
    bool follows_links, follows_prices, skips_init;
    const uint8_t *foreseen; /* the `uses` of a search that skipped init containers, or NULL */

    uint8_t suits[MAX_CARDS_PER_NODE]; /* one more than card_check_suits says, once it is asked */

    /* What the pod has taken so far. */
    struct card_load running[MAX_CARDS_PER_NODE]; /* by containers that do not end */
    uint8_t uses[MAX_CARDS_PER_NODE];
    card_number chosen[MAX_GPU_CONTAINERS][MAX_CARDS_PER_NODE];

    /* The first dead end, which is the one that the preferred choices led to. */
    const struct gpu_ask *stuck;
    uint64_t reasons;
    int64_t usable_cards;
    struct card_load stuck_loads[MAX_CARDS_PER_NODE];
};

static bool has_prices(const struct query *query)
{
    FOR_EACH (ask, query->shape->gpus.asks)
        if (packer_prices(query->packer, ask->vendor))
            return true;
    return false;
}

static struct card_load load_on(const struct search *search, size_t number)
{
    return card_load_sum(search->host->ledger.loads.items[number], search->running[number]);
}

/* From 0 to a million. */
static int64_t fullness(struct card_load load, const struct card *card, struct card_weights weights)
{
    int64_t slots = load.holders * 1000000 / GREATER(card->slots, 1);
    int64_t cores = load.cores * 1000000 / GREATER(card->cores, 1);
    int64_t memory = load.memory_mib * 1000000 / GREATER(card->memory_mib, 1);
    return (slots * weights.slots + cores * weights.cores + memory * weights.memory) /
           (weights.slots + weights.cores + weights.memory);
}

/* A card that only the pod's init containers have used costs nothing more. Nor, to one of those,
 * does a card that later containers will take. */
static bool is_paid_for(const struct search *search, const struct gpu_ask *ask, size_t number)
{
    bool is_foreseen = ask->is_init && search->foreseen && search->foreseen[number] > 0;
    return (search->uses[number] > 0 || is_foreseen) && search->running[number].holders == 0;
}

/* MiB if they are to be saved, and then one for the card, with room for a sum of those. */
static int64_t cost_card(const struct search *search, const struct gpu_ask *ask, size_t number)
{
    if (is_paid_for(search, ask, number))
        return 0;
    int64_t mib = search->smallest_first ? gpu_ask_memory_mib(ask, &search->cards[number]) : 0;
    return mib * (MAX_CARDS_PER_NODE + 1) + 1;
}

static int64_t rank_card(const struct search *search, const struct gpu_ask *ask, size_t number)
{
    const struct card *card = &search->cards[number];
    struct card_load before = load_on(search, number);
    struct card_load after = card_load_sum(before, card_load_of(ask, card));
    int64_t full = fullness(after, card, search->request->weights);
    bool idle = before.holders == 0, tight = query_card_packing(search->query) == PACKING_TIGHT;

    /* Without links, NUMA nodes are the topology that is known. */
    bool by_numa = search->request->by_numa_first ||
                   (search->request->is_topology_aware && !search->follows_links);
    int64_t rank = by_numa ? (uint16_t)card->numa : 0;
    if (search->follows_prices)
        rank = rank << 16 | rank_loss(worth_lost(search->query, search->host, card, before, after));
    rank = rank << 1 | (idle == tight);
    return rank << 24 | (tight ? 1000000 - full : full);
}

static void note_dead_end(struct search *search, const struct gpu_ask *ask, uint64_t reasons,
                          int64_t usable_cards)
{
    if (search->stuck)
        return;
    search->stuck = ask;
    search->reasons = reasons;
    search->usable_cards = usable_cards;
    for (size_t i = 0; i < search->card_count; i++)
        search->stuck_loads[i] = load_on(search, i);
}

static uint64_t zones_of(const struct search *search, const struct gpu_ask *ask)
{
    return search->zones ? search->zones->of[ask - search->request->asks.items] : 0;
}

static bool is_outside(uint64_t zones, const struct card *card)
{
    return zones && card->numa >= 0 && card->numa < 64 && !(zones >> card->numa & 1);
}

static bool keeps_to_one_zone(const struct search *search, const struct gpu_ask *ask)
{
    return search->request->rules[ask->vendor].one_numa_node ||
           zones_of(search, ask) == CARDS_IN_ANY_ONE_ZONE;
}

/* Returns how many cards could serve the ask, or 0 if they are too few. */
static size_t find_candidates(struct search *search, const struct gpu_ask *ask,
                              struct card_candidate *candidates)
{
    int64_t count = 0, installed = 0, spoken_for = search->host->ledger.unidentified[ask->vendor];
    uint64_t reasons = 0;
    for (size_t i = 0; i < search->card_count; i++) {
        const struct card *card = &search->cards[i];
        if (card->vendor != ask->vendor)
            continue;
        installed++;

        if (!search->suits[i])
            search->suits[i] =
                (uint8_t)(1 + card_check_suits(card, &search->request->rules[ask->vendor]));
        enum reason reason = search->suits[i] - 1;
        if (!reason)
            reason =
                card_check_room(card, load_on(search, i), ask, search->request->idle_cards_only);
        if (!reason && is_outside(zones_of(search, ask), card))
            reason = REASON_CARD_NUMA;
        if (reason)
            reasons |= reason_bit(reason);
        else
            candidates[count++] = (struct card_candidate){.number = (card_number)i};
    }

    if (spoken_for > 0 && !gpu_ask_is_whole(ask))
        reasons = reason_bit(REASON_HOLDERS_UNKNOWN);
    else if (installed < ask->count)
        reasons = reason_bit(REASON_CARD_COUNT);
    else if (count >= ask->count + spoken_for)
        reasons = 0;
    else if (spoken_for > 0)
        reasons |= reason_bit(REASON_CARD_COUNT);

    if (reasons) {
        note_dead_end(search, ask, reasons, GREATER(count - spoken_for, 0));
        return 0;
    }
    return (size_t)count;
}

static void weigh_ties(const struct search *search, const struct gpu_ask *ask,
                       struct card_candidate *candidates, size_t count)
{
    const struct inventory *inventory = &search->host->node->inventory;
    bool is_idle[MAX_CARDS_PER_NODE];
    for (size_t i = 0; i < search->card_count; i++)
        is_idle[i] = load_on(search, i).holders == 0;
    candidates_weigh_idle_ties(inventory, is_idle, candidates, count);
    if (search->request->is_topology_aware && ask->count == 1)
        candidates_weigh_mutual_ties(inventory->links, candidates, count);
}

static void rank_candidates(const struct search *search, const struct gpu_ask *ask,
                            struct card_candidate *candidates, size_t count)
{
    if (search->any_will_do || count <= (size_t)ask->count)
        return;
    for (size_t i = 0; i < count; i++) {
        candidates[i].cost = cost_card(search, ask, candidates[i].number);
        candidates[i].rank = rank_card(search, ask, candidates[i].number);
    }
    if (search->follows_links)
        weigh_ties(search, ask, candidates, count);
    candidates_sort(candidates, count);
}

/* Picks the first candidate and the best to go with it. */
static bool pick(const struct search *search, const struct gpu_ask *ask,
                 const struct card_candidate *candidates, size_t count, card_number *chosen)
{
    bool one_numa_node = keeps_to_one_zone(search, ask);
    int32_t numa = search->cards[candidates[0].number].numa, picked = 0;
    for (size_t i = 0; i < count && picked < ask->count; i++)
        if (!one_numa_node || search->cards[candidates[i].number].numa == numa)
            chosen[picked++] = candidates[i].number;
    return picked == ask->count;
}

static bool pick_linked(const struct search *search, const struct gpu_ask *ask,
                        const struct card_candidate *candidates, size_t count, card_number *chosen)
{
    return search->follows_links && ask->count > 1 &&
           candidates_pick_linked(&search->host->node->inventory, candidates, count,
                                  (size_t)ask->count, keeps_to_one_zone(search, ask), chosen);
}

static void charge(struct search *search, const struct gpu_ask *ask, const card_number *chosen,
                   int sign)
{
    for (int32_t i = 0; i < ask->count; i++) {
        card_number number = chosen[i];
        struct card_load load = card_load_of(ask, &search->cards[number]);
        search->uses[number] = (uint8_t)(search->uses[number] + sign);
        if (!ask->is_init)
            search->running[number] =
                card_load_sum(search->running[number],
                              (struct card_load){load.memory_mib * sign, load.cores * sign, sign});
    }
}

static bool is_by_card(const struct search *search, const struct gpu_ask *ask)
{
    return gpu_mode_has_cards(search->host->node->inventory.modes[ask->vendor]);
}

static bool are_alike(const struct search *search, card_number first, card_number second)
{
    const struct card *a = &search->cards[first], *b = &search->cards[second];
    struct card_load on_a = load_on(search, first), on_b = load_on(search, second);
    return a->memory_mib == b->memory_mib && a->cores == b->cores && a->slots == b->slots &&
           a->numa == b->numa && on_a.memory_mib == on_b.memory_mib && on_a.cores == on_b.cores &&
           on_a.holders == on_b.holders;
}

static bool place_from(struct search *search, size_t position);

/* With the cards that have been chosen for this position. */
static bool place_rest(struct search *search, size_t position)
{
    const struct gpu_ask *ask = &search->request->asks.items[position];
    charge(search, ask, search->chosen[position], 1);
    if (place_from(search, position + 1))
        return true;
    charge(search, ask, search->chosen[position], -1);
    search->budget--;
    return false;
}

static bool place_from(struct search *search, size_t position)
{
    if (position == search->request->asks.count)
        return true;
    const struct gpu_ask *ask = &search->request->asks.items[position];
    if (!is_by_card(search, ask) || (ask->is_init && search->skips_init))
        return place_from(search, position + 1);

    struct card_candidate candidates[MAX_CARDS_PER_NODE];
    size_t count = find_candidates(search, ask, candidates);
    rank_candidates(search, ask, candidates, count);
    card_number *chosen = search->chosen[position];
    if (pick_linked(search, ask, candidates, count, chosen) && place_rest(search, position))
        return true;
    for (size_t first = 0; first < count && search->budget > 0; first++) {
        bool is_repeat = first > 0 && ask->count == 1 &&
                         are_alike(search, candidates[first - 1].number, candidates[first].number);
        if (!is_repeat && pick(search, ask, candidates + first, count - first, chosen) &&
            place_rest(search, position))
            return true;
    }
    note_dead_end(search, ask, reason_bit(REASON_CARD_NUMA), (int64_t)count);
    return false;
}

/* For memory and cores, the numbers are those of the roomiest card that lacks them. */
static void measure(const struct search *search, struct refusal *refusal)
{
    const struct gpu_ask *ask = search->stuck;
    bool of_memory = refusal->reason == REASON_CARD_MEMORY;
    if (!of_memory && refusal->reason != REASON_CARD_CORES)
        return;

    refusal->free = -1;
    for (size_t i = 0; i < search->card_count; i++) {
        const struct card *card = &search->cards[i];
        struct card_load load = search->stuck_loads[i];
        int64_t total = of_memory ? card->memory_mib : card->cores;
        int64_t left = GREATER(total - (of_memory ? load.memory_mib : load.cores), 0);
        if (card->vendor == ask->vendor && left > refusal->free &&
            !card_check_suits(card, &search->request->rules[ask->vendor]) &&
            card_check_room(card, load, ask, search->request->idle_cards_only) == refusal->reason) {
            refusal->asked = of_memory ? gpu_ask_memory_mib(ask, card) : ask->cores;
            refusal->free = left;
            refusal->total = total;
        }
    }
}

static void report(const struct search *search, struct judgement *judgement)
{
    const struct gpu_ask *ask = search->stuck;
    int64_t installed = 0, fit_if_empty = 0;
    for (size_t i = 0; i < search->card_count; i++) {
        const struct card *card = &search->cards[i];
        if (card->vendor != ask->vendor)
            continue;
        installed++;
        fit_if_empty += !card_check_suits(card, &search->request->rules[ask->vendor]) &&
                        !card_check_room(card, (struct card_load){0}, ask, false);
    }

    judgement->verdict.vendor = (uint8_t)ask->vendor;
    for (uint64_t left = search->reasons; left; left &= left - 1) {
        struct refusal refusal = {(enum reason)__builtin_ctzll(left), symbol_text(ask->container),
                                  .asked = ask->count, .free = search->usable_cards,
                                  .total = installed};
        if (judgement->details)
            measure(search, &refusal);
        (fit_if_empty < ask->count ? refuse_for_good : refuse)(judgement, refusal);
    }
}

static struct allocation list_grants(const struct search *search)
{
    AUTO_VEC VEC(struct grant) grants = {0};
    FOR_EACH (ask, search->request->asks) {
        const card_number *chosen = search->chosen[ask - search->request->asks.items];
        for (size_t number = 0; is_by_card(search, ask) && number < search->card_count; number++) {
            const struct card *card = &search->cards[number];
            if (memchr(chosen, (int)number, (size_t)ask->count))
                VEC_PUSH(grants, (struct grant){ask->container, card->uuid,
                                                gpu_ask_memory_mib(ask, card), ask->cores});
        }
    }
    struct allocation allocation = {0};
    SPAN_COPY(search->query->arena, allocation, grants);
    return allocation;
}

static void describe(const struct search *search, struct card_choice *choice)
{
    for (size_t i = 0; i < search->card_count; i++)
        if (search->uses[i] > 0)
            card_take_add(search->query, search->host, i, load_on(search, i), choice->taken);
    if (choice->wants_grants)
        choice->allocation = list_grants(search);
}

static bool follows_links(const struct host *host, const struct card_choice *choice)
{
    return choice->follows_links && host->node->inventory.links.count > 0;
}

static bool follows_prices(const struct query *query, const struct card_choice *choice)
{
    return choice->follows_prices && has_prices(query) && leaves_cards_to_prices(query);
}

/* Only the part that this node needs is cleared: this runs for every node. */
static void begin(struct search *search, const struct query *query, const struct host *host,
                  const struct card_choice *choice, bool is_guided)
{
    assert(choice || !is_guided);

    search->query = query;
    search->request = &query->shape->gpus;
    search->host = host;
    search->zones = choice ? choice->zones : NULL;
    search->cards = host->node->inventory.cards.items;
    search->card_count = host->node->inventory.cards.count;
    search->budget = is_guided ? GUIDED_SEARCH_BUDGET : SEARCH_BUDGET;
    search->any_will_do = !choice && search->request->asks.count == 1;
    search->smallest_first = choice && choice->smallest_first;
    search->follows_links = is_guided && follows_links(host, choice);
    search->follows_prices = is_guided && follows_prices(query, choice);
    search->skips_init = false;
    search->foreseen = NULL;
    search->stuck = NULL;
    memset(search->running, 0, search->card_count * sizeof(*search->running));
    memset(search->uses, 0, search->card_count);
    memset(search->suits, 0, search->card_count);
}

/* Later containers reuse an init container's cards, so theirs are looked for first. */
static bool choose_guided(const struct query *query, const struct host *host,
                          struct card_choice *choice)
{
    struct search lasting, search;
    begin(&lasting, query, host, choice, true);
    begin(&search, query, host, choice, true);
    FOR_EACH (ask, search.request->asks)
        lasting.skips_init |= ask->is_init;
    if (lasting.skips_init && place_from(&lasting, 0))
        search.foreseen = lasting.uses;
    if (!place_from(&search, 0))
        return false;
    describe(&search, choice);
    return true;
}

/* The usual request, of one container for any cards, needs no search to be found to fit. */
static bool fits_plainly(const struct gpu_request *request, const struct host *host)
{
    const struct gpu_ask *ask = request->asks.items;
    if (request->asks.count != 1 || request->rules[ask->vendor].one_numa_node ||
        host->ledger.unidentified[ask->vendor] > 0)
        return false;

    int32_t found = 0;
    const struct card_load *load = host->ledger.loads.items;
    FOR_EACH (card, host->node->inventory.cards) {
        found += !card_check_room(card, *load++, ask, request->idle_cards_only) &&
                 card->vendor == ask->vendor &&
                 !card_check_suits(card, &request->rules[ask->vendor]);
        if (found == ask->count)
            return true;
    }
    return false;
}

bool cards_fit(const struct query *query, const struct host *host, struct judgement *judgement,
               struct card_choice *choice)
{
    if (!choice && fits_plainly(&query->shape->gpus, host))
        return true;

    struct search search;
    begin(&search, query, host, choice, false);
    if (!place_from(&search, 0)) {
        report(&search, judgement);
        return false;
    }
    if (!choice)
        return true;
    bool is_guided = follows_links(host, choice) || follows_prices(query, choice);
    if (!is_guided || !choose_guided(query, host, choice))
        describe(&search, choice);
    return true;
}
