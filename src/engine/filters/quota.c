/* The namespace's quotas on GPU memory and cores. What a pod counts for depends on the cards that
 * it gets, so this is judged node by node. A node that only counts its GPUs is not concerned. */
#include "engine/filter.h"
#include "engine/numa/numa.h"
#include "engine/quota_usage.h"

/* Those that cover the pod, in order of name. */
struct quotas {
    SPAN(struct quota_usage) usages;
    struct refusal doubt; /* why they cannot be judged, if so */
};

static const void *prepare(struct query *query)
{
    const struct cluster *cluster = query->cluster;
    if (query->shape->gpus.asks.count == 0)
        return NULL;

    enum kind_state state = cluster->states[KIND_QUOTA];
    bool is_unread = state != STATE_READY && state != STATE_ABSENT;
    AUTO_VEC VEC(const struct quota *) covering = {0};
    INDEX_FOR_EACH (const struct quota, quota, &cluster->quotas, query->pod->meta.ns->text)
        if (!is_unread && quota_covers(quota, query->pod))
            VEC_PUSH(covering, quota);
    if (covering.count == 0 && !is_unread)
        return NULL;
    SORT(covering, object_compare_keys);

    struct quotas *quotas = ARENA_NEW(query->arena, struct quotas);
    quotas->doubt.reason = is_unread ? REASON_QUOTA_UNKNOWN : REASON_NONE;
    SPAN_ALLOC(query->arena, quotas->usages, covering.count);
    for (size_t i = 0; i < covering.count; i++) {
        const struct quota *quota = covering.items[i];
        quotas->usages.items[i] = quota_usage_count(query, quota);
        if (quota->meta.fault.soundness != SOUND && !quotas->doubt.reason)
            quotas->doubt = (struct refusal){REASON_QUOTA_UNKNOWN, .blocker = &quota->meta};
    }
    return query->quotas = quotas;
}

static void check_quota(const struct quota_usage *usage, const struct host *host,
                        const struct gpu_amounts *asked, struct judgement *judgement)
{
    const struct quota *quota = usage->quota;
    struct gpu_amounts used = quota_usage_now(usage, host);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const char *key = quota->keys[vendor][measure];
            int64_t hard = quota->hard.of[vendor][measure], amount = asked->of[vendor][measure];
            int64_t left = hard - used.of[vendor][measure];
            if (key && amount > 0 && amount > left)
                refuse(judgement, (struct refusal){REASON_QUOTA, key, &quota->meta, .asked = amount,
                                                   .free = left, .total = hard});
        }
    }
}

static void check_amounts(const struct quotas *quotas, const struct host *host,
                          struct gpu_amounts asked, struct judgement *judgement)
{
    FOR_EACH (usage, quotas->usages)
        check_quota(usage, host, &asked, judgement);
}

static bool allow(const struct quotas *quotas, const struct host *host, struct gpu_amounts asked)
{
    struct judgement judgement = {0};
    check_amounts(quotas, host, asked, &judgement);
    return !judgement.verdict.reasons;
}

/* Whether they would allow it if this node were emptied. */
static bool could_allow(const struct quotas *quotas, const struct host *host,
                        struct gpu_amounts asked)
{
    FOR_EACH (usage, quotas->usages) {
        struct gpu_amounts rest = quota_usage_elsewhere(usage, host);
        for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
            for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
                if (usage->quota->keys[vendor][measure] &&
                    asked.of[vendor][measure] >
                        GREATER(usage->quota->hard.of[vendor][measure] - rest.of[vendor][measure],
                                0))
                    return false;
    }
    return true;
}

/* The cards that the policy prefers or, if those pass a quota, the ones that count for least. False
 * if the pod fits no cards at all. */
static bool choose_cards(const struct query *query, const struct host *host, struct allocation *ret)
{
    struct card_choice usual = {.wants_grants = true};
    if (!numa_cards_fit(query, host, &usual))
        return false;

    struct card_choice thrifty = {.wants_grants = true, .smallest_first = true};
    bool economises = query->quotas &&
                      !allow(query->quotas, host, charge_of(query->pod, host, usual.allocation)) &&
                      numa_cards_fit(query, host, &thrifty);
    *ret = economises ? thrifty.allocation : usual.allocation;
    return true;
}

static bool choose_guided(const struct query *query, const struct host *host, bool smallest_first,
                          struct allocation *ret)
{
    struct card_choice choice = {.wants_grants = true,
                                 .smallest_first = smallest_first,
                                 .follows_links = true,
                                 .follows_prices = true};
    if (!numa_cards_fit(query, host, &choice) ||
        (query->quotas &&
         !allow(query->quotas, host, charge_of(query->pod, host, choice.allocation))))
        return false;
    *ret = choice.allocation;
    return true;
}

/* The filter judges without links or prices, so its cards are the last resort. */
struct allocation cards_choose(const struct query *query, const struct host *host)
{
    struct allocation allocation = {0};
    if (!choose_guided(query, host, false, &allocation) &&
        !choose_guided(query, host, true, &allocation))
        choose_cards(query, host, &allocation);
    return allocation;
}

static bool gives_cards(const struct query *query, const struct host *host)
{
    FOR_EACH (ask, query->shape->gpus.asks)
        if (gpu_mode_has_cards(host->node->inventory.modes[ask->vendor]))
            return true;
    return false;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    const struct quotas *quotas = prepared;
    if (!gives_cards(query, host))
        return;
    if (quotas->doubt.reason) {
        refuse_for_good(judgement, quotas->doubt);
        return;
    }
    if (allow(quotas, host, charge_at_most(query->pod, host)))
        return;

    /* Cards are searched only where the choice decides, or the exact figure is wanted. */
    struct gpu_amounts least = charge_at_least(query->pod, host), asked = least;
    struct allocation allocation;
    if ((judgement->details || allow(quotas, host, least)) &&
        choose_cards(query, host, &allocation))
        asked = charge_of(query->pod, host, allocation);
    check_amounts(quotas, host, asked, judgement);
    judgement->verdict.hopeless |= !could_allow(quotas, host, least);
}

/* Whether a node like this one could run the pod, by card or by count. */
static bool has_such_gpus(const struct query *query, const struct host *host)
{
    FOR_EACH (ask, query->shape->gpus.asks)
        if (host->node->allocatable.fixed[RESOURCE_GPU + ask->vendor] == 0 ||
            (!gpu_ask_is_whole(ask) &&
             !gpu_mode_has_cards(host->node->inventory.modes[ask->vendor])))
            return false;
    return true;
}

struct refusal quotas_find_obstacle(const struct query *query, const struct host *stopped)
{
    AUTO_VEC struct refusals refusals = {0};
    if (!query->quotas)
        return (struct refusal){0};

    const struct host *witness = stopped;
    for (size_t i = 0; !stopped && i < query->cluster->nodes.count; i++) {
        const struct host *host = query->cluster->nodes.items[i];
        struct judgement judgement = {0};
        if (!has_such_gpus(query, host))
            continue;
        check(query, query->quotas, host, &judgement);
        if (!judgement.verdict.reasons)
            return (struct refusal){0};
        witness = witness ? witness : host;
    }
    if (witness)
        check(query, query->quotas, witness, &(struct judgement){.details = &refusals});
    return refusals.count > 0 ? refusals.items[0] : (struct refusal){0};
}

const struct filter FILTER_QUOTA = {prepare, check, .by_shape = false};
