#include "engine/packing/appraisal.h"

enum {
    /* New prices void every kept score. They are set each time that half as many pods again have
     * come, until that is this many for each node: then the cost for a pod is the same at any size.
     */
    PODS_PER_NODE_BETWEEN_PRICES = 2,
    PODS_BETWEEN_PRICES_IN_SMALL_CLUSTER = 64,
};

struct packer {
    const struct cluster *cluster;
    struct mix mix;
    struct prices *prices[VENDOR_COUNT];
    uint64_t epoch;
    uint64_t arrivals, placements;    /* since the prices were set */
    uint64_t experience;              /* how many pods had been seen by then */
    VEC(struct appraisal) appraisals; /* by position */
};

struct packer *packer_new(const struct cluster *cluster)
{
    struct packer *packer = NEW(struct packer);
    packer->cluster = cluster;
    packer->epoch = 1;
    return packer;
}

void packer_free(struct packer *packer)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        prices_free(packer->prices[vendor]);
    mix_free(&packer->mix);
    VEC_FREE(packer->appraisals);
    free(packer);
}

static void set_prices(struct packer *packer)
{
    packer->arrivals = packer->placements = 0;
    packer->experience = packer->mix.seen;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct prices *prices = prices_new(&packer->mix, packer->cluster, vendor);
        packer->epoch += prices || packer->prices[vendor];
        prices_free(packer->prices[vendor]);
        packer->prices[vendor] = prices;
    }
}

/* Placements count too: a queue that came all at once fills the cluster with no more arrivals. */
static void set_prices_if_due(struct packer *packer)
{
    uint64_t longest = GREATER(packer->cluster->nodes.count * PODS_PER_NODE_BETWEEN_PRICES,
                               PODS_BETWEEN_PRICES_IN_SMALL_CLUSTER);
    if (GREATER(packer->arrivals, packer->placements) > LESSER(packer->experience / 2, longest))
        set_prices(packer);
}

static bool asks_for_cards(const struct pod *pod)
{
    return pod->shape->gpus.asks.count > 0;
}

void packer_note_arrival(struct packer *packer, const struct pod *pod)
{
    if (!asks_for_cards(pod))
        return;
    mix_add(&packer->mix, pod);
    packer->arrivals++;
    set_prices_if_due(packer);
}

void packer_note_placement(struct packer *packer, const struct pod *pod)
{
    if (!asks_for_cards(pod))
        return;
    packer->placements++;
    set_prices_if_due(packer);
}

/* Returns whether the pod counts as seen. */
static bool keep_if_newest(const struct pod **slots, const struct pod *pod)
{
    if (!asks_for_cards(pod))
        return false;
    const struct pod **slot = &slots[mix_slot_of(pod)];
    if (!*slot || pod_compare_age(pod, *slot) > 0)
        *slot = pod;
    return true;
}

void packer_recall(struct packer *packer, struct pod_list waiting)
{
    assert(packer->mix.seen == 0);

    AUTO_FREE const struct pod **slots = xcalloc(MIX_SLOTS, sizeof(const struct pod *));
    uint64_t seen = 0;
    FOR_EACH (host, packer->cluster->nodes)
        FOR_EACH (resident, (*host)->residents)
            seen += !resident->hold && keep_if_newest(slots, resident->pod);
    FOR_EACH (pod, waiting)
        seen += keep_if_newest(slots, *pod);

    for (size_t i = 0; i < MIX_SLOTS; i++)
        if (slots[i])
            mix_add(&packer->mix, slots[i]);
    packer->mix.seen = seen;
    set_prices(packer);
}

uint64_t packer_epoch(const struct packer *packer)
{
    return packer->epoch;
}

const struct prices *packer_prices(const struct packer *packer, enum vendor vendor)
{
    return packer->prices[vendor];
}

const struct appraisal *packer_appraise(struct packer *packer, const struct host *host)
{
    while (packer->appraisals.count <= host->position)
        VEC_PUSH(packer->appraisals, (struct appraisal){0});
    struct appraisal *appraisal = &packer->appraisals.items[host->position];
    if (appraisal->stamp == host->stamp && appraisal->epoch == packer->epoch)
        return appraisal;

    *appraisal = (struct appraisal){.stamp = host->stamp, .epoch = packer->epoch};
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const struct prices *prices = packer->prices[vendor];
        appraisal->gpus = gpu_totals_sum(appraisal->gpus, host_gpu_totals(host, vendor));
        if (prices) {
            appraisal->rooms[vendor] = prices_find_room(prices, host);
            appraisal->worth += prices_appraise(prices, &appraisal->rooms[vendor]);
        }
    }
    return appraisal;
}
