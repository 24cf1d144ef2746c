#include "engine/packing/prices.h"

enum {
    FEWEST_SAMPLES = 16
};

/* The weights of the terms, in idle cards. They were tuned with bench.packing. */
static const float SHUT_OUT = 0.22F;   /* for a node that no expected pod fits */
static const float WHOLE_NODE = 0.02F; /* for a card of an idle node, which any pod may yet need */
static const double LARGE_ROOM = 0.2;  /* for a card, if large pods need all the room they have */
static const double MOST_LARGE_ROOM = 0.25; /* however short of room they are */
static const double SCARCE_CARD = 0.06;     /* likewise, for pods that are confined to some nodes */

/* Large pods count as alike if their CPU and memory differ by less than this part in all. */
static const float ALIKE = 0.1F;

/* One vendor's cards, and what is asked of them. */
struct survey {
    struct gap_market market;
    struct appetites cpu, memory;
    struct room largest; /* the most that any node has of each */
    size_t samples;
    double confined_cards[MIX_CONSTRAINTS];
};

static bool is_usable(const struct card *card, enum vendor vendor)
{
    return card->vendor == vendor && card->healthy && !card->cordoned;
}

static bool is_on_offer(const struct host *host, enum vendor vendor)
{
    return host->node->allocatable.fixed[RESOURCE_GPU + vendor] > 0 && !host->node->cordoned;
}

static void survey_nodes(struct survey *survey, const struct cluster *cluster, enum vendor vendor)
{
    double cards = 0, cpu_milli = 0, memory_bytes = 0;
    struct room *largest = &survey->largest;
    FOR_EACH (each, cluster->nodes) {
        const struct host *host = *each;
        const struct inventory *inventory = &host->node->inventory;
        if (!is_on_offer(host, vendor))
            continue;
        struct gpu_totals totals = host_gpu_totals(host, vendor);
        if (inventory->modes[vendor] == GPUS_COUNTED)
            gap_market_add_counted(&survey->market, totals.cards, totals.idle_cards);
        FOR_EACH (card, inventory->cards)
            if (is_usable(card, vendor))
                gap_market_add_card(&survey->market, inventory, card,
                                    host->ledger.loads.items[card - inventory->cards.items]);

        const int64_t *has = host->node->allocatable.fixed;
        cards += (double)totals.cards;
        cpu_milli += (double)has[RESOURCE_CPU];
        memory_bytes += (double)has[RESOURCE_MEMORY];
        largest->cards = GREATER(largest->cards, (float)totals.cards);
        largest->cpu_milli = GREATER(largest->cpu_milli, (float)has[RESOURCE_CPU]);
        largest->memory_bytes = GREATER(largest->memory_bytes, (float)has[RESOURCE_MEMORY]);
    }
    survey->cpu.unit = 1 + cpu_milli / GREATER(cards, 1);
    survey->memory.unit = 1 + memory_bytes / GREATER(cards, 1);
}

static float difference(float a, float b)
{
    return a == b ? 0 : 1 - LESSER(a, b) / GREATER(a, b);
}

/* Once the table is full, a pod joins the nearest that has as many cards. */
static void add_large_pod(struct prices *prices, const struct sample *sample, uint32_t constraint)
{
    struct large_pod *nearest = NULL;
    float least = 0, cards = sample->cards;
    for (struct large_pod *each = prices->large; each < prices->large + prices->large_count;
         each++) {
        float distance = difference(each->cpu_milli, sample->cpu_milli) +
                         difference(each->memory_bytes, sample->memory_bytes) +
                         (each->constraint == constraint ? 0.0F : 1.0F);
        if (each->cards == cards && (!nearest || distance < least)) {
            nearest = each;
            least = distance;
        }
    }
    if ((!nearest || least > ALIKE) && prices->large_count < MAX_LARGE_PODS) {
        nearest = &prices->large[prices->large_count++];
        *nearest = (struct large_pod){.cards = cards, .constraint = constraint};
    }
    if (!nearest)
        return;
    nearest->pods++;
    nearest->cpu_milli += (sample->cpu_milli - nearest->cpu_milli) / nearest->pods;
    nearest->memory_bytes += (sample->memory_bytes - nearest->memory_bytes) / nearest->pods;
}

/* Returns its bit, or 0 if the pod has none or it has been forgotten. */
static uint32_t add_constraint(struct survey *survey, const struct mix *mix, uint64_t identity,
                               double cards)
{
    for (size_t i = 0; identity && i < MIX_CONSTRAINTS; i++) {
        if (mix->constraints[i].identity == identity) {
            survey->confined_cards[i] += cards;
            return 1U << i;
        }
    }
    return 0;
}

/* What no node could ever hold says nothing of what to keep room for. */
static void survey_mix(struct survey *survey, const struct mix *mix, struct prices *prices)
{
    FOR_EACH (sample, mix->samples) {
        if (sample->cards == 0 || sample->vendor != prices->vendor ||
            (float)sample->cards > survey->largest.cards ||
            sample->cpu_milli > survey->largest.cpu_milli ||
            sample->memory_bytes > survey->largest.memory_bytes)
            continue;
        struct share_size *size = gap_market_find_size(&survey->market, sample->portion);
        if (!size)
            continue;

        double cards = size->cards * sample->cards;
        survey->samples++;
        size->demand += sample->cards;
        appetites_add(&survey->cpu, sample->cpu_milli, cards);
        appetites_add(&survey->memory, sample->memory_bytes, cards);
        uint32_t constraint = add_constraint(survey, mix, sample->constraint, cards);
        if (sample->cards > 1 && portion_is_whole(sample->portion))
            add_large_pod(prices, sample, constraint);
    }
}

static float count_fitting(const struct large_pod *pod, const struct room *room)
{
    if (pod->constraint & ~room->constraints)
        return 0;
    float fitting = room->idle_cards / pod->cards;
    if (fitting * pod->cpu_milli > room->cpu_milli)
        fitting = room->cpu_milli / pod->cpu_milli;
    if (fitting * pod->memory_bytes > room->memory_bytes)
        fitting = room->memory_bytes / pod->memory_bytes;
    return (float)(int64_t)fitting;
}

/* Room that only some pods need is dear as far as their part of the demand exceeds its part of the
 * supply. */
static void price_special_room(struct prices *prices, const struct survey *survey,
                               const struct cluster *cluster)
{
    double cards = 1, idle_cards = 1, asked = survey->cpu.cards;
    double fitting[MAX_LARGE_PODS] = {0}, meeting[MIX_CONSTRAINTS] = {0};
    FOR_EACH (host, cluster->nodes) {
        if (!is_on_offer(*host, prices->vendor))
            continue;
        struct room room = prices_find_room(prices, *host);
        cards += room.cards;
        idle_cards += room.idle_cards;
        for (size_t i = 0; i < prices->large_count; i++)
            fitting[i] += count_fitting(&prices->large[i], &room);
        for (uint32_t left = room.constraints; left; left &= left - 1)
            meeting[__builtin_ctz(left)] += room.cards;
    }

    for (size_t i = 0; i < prices->large_count; i++) {
        struct large_pod *pod = &prices->large[i];
        double pressure =
            pod->pods * pod->cards / asked * idle_cards / (fitting[i] * pod->cards + 1);
        pod->price = pod->cards * (float)LESSER(LARGE_ROOM * pressure, MOST_LARGE_ROOM);
    }
    for (size_t i = 0; i < MIX_CONSTRAINTS; i++) {
        double pressure = survey->confined_cards[i] / asked * cards / (meeting[i] + cards / 100);
        prices->scarcities[i].price = (float)(SCARCE_CARD * pressure);
    }
}

static int compare_large_pods(const void *left, const void *right)
{
    const struct large_pod *a = left, *b = right;
    if (a->cards != b->cards)
        return COMPARE(a->cards, b->cards);
    if (a->cpu_milli != b->cpu_milli)
        return COMPARE(a->cpu_milli, b->cpu_milli);
    return a->memory_bytes != b->memory_bytes ? COMPARE(a->memory_bytes, b->memory_bytes)
                                              : COMPARE(a->constraint, b->constraint);
}

struct prices *prices_new(const struct mix *mix, const struct cluster *cluster, enum vendor vendor)
{
    if (mix->seen < FEWEST_SAMPLES)
        return NULL;

    AUTO_FREE struct survey *survey = NEW(struct survey);
    AUTO_FREE struct prices *prices = NEW(struct prices);
    prices->vendor = vendor;
    survey_nodes(survey, cluster, vendor);
    survey_mix(survey, mix, prices);
    if (survey->samples < FEWEST_SAMPLES)
        return NULL;

    gap_market_settle(&survey->market, &prices->gaps);
    appetites_settle(&survey->cpu, &prices->cpu);
    appetites_settle(&survey->memory, &prices->memory);
    qsort(prices->large, prices->large_count, sizeof(*prices->large), compare_large_pods);
    for (size_t i = 0; i < MIX_CONSTRAINTS; i++) {
        if (survey->confined_cards[i] > 0) {
            prices->scarcities[i].pod = mix->constraints[i].pod;
            object_retain(&prices->scarcities[i].pod->meta);
        }
    }
    price_special_room(prices, survey, cluster);
    return MOVE(prices);
}

void prices_free(struct prices *prices)
{
    for (size_t i = 0; prices && i < MIX_CONSTRAINTS; i++)
        if (prices->scarcities[i].pod)
            object_release(&prices->scarcities[i].pod->meta);
    free(prices);
}

static float free_amount(const struct host *host, size_t resource)
{
    wide left = host->node->allocatable.fixed[resource] - host->used.fixed[resource];
    return (float)(int64_t)GREATER(left, 0);
}

static float sum_gaps(const struct prices *prices, const struct host *host, int64_t idle_cards)
{
    const struct inventory *inventory = &host->node->inventory;
    if (inventory->modes[prices->vendor] == GPUS_COUNTED)
        return (float)idle_cards * prices->gaps.worth[CLASS_UNSHARED][WHOLE_GAP];

    float worth = -(float)host->ledger.unidentified[prices->vendor];
    FOR_EACH (card, inventory->cards)
        if (is_usable(card, prices->vendor))
            worth += gap_worth(&prices->gaps, inventory, card,
                               host->ledger.loads.items[card - inventory->cards.items]);
    return worth;
}

struct room prices_find_room(const struct prices *prices, const struct host *host)
{
    struct gpu_totals totals = host_gpu_totals(host, prices->vendor);
    struct room room = {
        .cpu_milli = free_amount(host, RESOURCE_CPU),
        .memory_bytes = free_amount(host, RESOURCE_MEMORY),
        .cards = (float)(totals.cards * 1000 - totals.taken_milli) / 1000,
        .idle_cards = (float)totals.idle_cards,
        .gap_worth = sum_gaps(prices, host, totals.idle_cards),
        .is_untouched = totals.cards > 0 && totals.idle_cards == totals.cards,
    };
    for (size_t i = 0; room.cards > 0 && i < MIX_CONSTRAINTS; i++) {
        const struct scarcity *scarcity = &prices->scarcities[i];
        if (scarcity->pod && constraint_admits(scarcity->pod, host->node)) {
            room.constraints |= 1U << i;
            room.scarcity += scarcity->price;
        }
    }
    return room;
}

static float worth_stranded(const struct prices *prices, const struct room *room)
{
    float cards = room->gap_worth;
    if (cards < 0.001F)
        return 0;
    float lack_cpu = hunger_shortfall(&prices->cpu, room->cpu_milli, cards);
    float lack_memory = hunger_shortfall(&prices->memory, room->memory_bytes, cards);
    float no_cpu = hunger_shut_out(&prices->cpu, room->cpu_milli);
    float no_memory = hunger_shut_out(&prices->memory, room->memory_bytes);
    return cards * GREATER(lack_cpu, lack_memory) +
           SHUT_OUT * LESSER(cards, 1) * GREATER(no_cpu, no_memory);
}

float prices_appraise(const struct prices *prices, const struct room *room)
{
    float worth = room->gap_worth + room->scarcity * room->cards - worth_stranded(prices, room);
    for (size_t i = 0; i < prices->large_count && prices->large[i].cards <= room->idle_cards; i++)
        worth += prices->large[i].price * count_fitting(&prices->large[i], room);
    return room->is_untouched ? worth + WHOLE_NODE * (room->idle_cards - 1) : worth;
}
