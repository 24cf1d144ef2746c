#include "engine/job/job.h"

#include <string.h>

enum {
    /* Each of these costs a search for victims. */
    MOST_DOMAINS_TO_EVICT_IN = 16
};

struct offer {
    struct domain domain;
    const char *key;
    int64_t free_milli; /* of cards or, for a job that wants none, of CPU */
    bool is_promised, has_member;
    int64_t rank; /* lowest first */
};

struct offers {
    struct offer **items;
    size_t count, capacity;
};

static int64_t asked_cards_milli(const struct job *job)
{
    wide sum = 0;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        sum += job->asked.usage.fixed[RESOURCE_GPU + vendor];
    return wide_clamp(sum);
}

static int64_t free_milli(const struct job *job, const struct host *host)
{
    if (asked_cards_milli(job) == 0)
        return LESSER(host_free_amount(host, "cpu"), INT32_MAX);

    int64_t sum = 0;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct gpu_totals totals = host_gpu_totals(host, vendor);
        sum += totals.cards * 1000 - totals.taken_milli;
    }
    return sum;
}

/* NULL if the node lacks one of the labels. */
static struct offer *offer_of(struct arena *arena, struct map *by_key, struct domain domain,
                              const struct host *host)
{
    const char *key = "";
    for (size_t i = 0; i < domain.count; i++) {
        const struct label *label =
            host ? labels_find(host->node->meta.labels, domain.labels[i].key) : NULL;
        if (!label)
            return NULL;
        domain.labels[i] = *label;
        key = arena_printf(arena, "%s%s\n", key, symbol_text(label->value));
    }

    struct offer *offer = map_get(by_key, key);
    if (!offer) {
        offer = arena_copy(arena, &(struct offer){domain, .key = key}, 1, sizeof(*offer));
        map_put(by_key, key, offer);
    }
    return offer;
}

/* False if no member is in any domain yet. */
static bool mark_members(const struct job *job, struct map *by_key, struct domain keys)
{
    struct engine *engine = job->engine;
    const struct pods lists[] = {job->roster.bound, job->roster.binding};
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH (member, lists[i]) {
            struct offer *offer =
                offer_of(&engine->job_arena, by_key, keys, member_host(engine->cluster, *member));
            if (offer)
                any = offer->has_member = true;
        }
    }
    FOR_EACH (candidate, job->candidates) {
        struct offer *offer =
            offer_of(&engine->job_arena, by_key, keys,
                     cluster_node(engine->cluster, symbol_text(candidate->promised_node)));
        if (offer)
            offer->is_promised = true;
    }
    return any;
}

static int compare_offers(const void *left, const void *right)
{
    const struct offer *a = *(struct offer *const *)left, *b = *(struct offer *const *)right;
    int order = COMPARE(b->is_promised, a->is_promised);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->key, b->key);
}

/* Of those with enough that is free the fullest comes first, which leaves whole racks to larger
 * gangs. The others follow, the emptiest first. */
static struct offers rank_offers(const struct map *by_key, bool is_settled, int64_t asked)
{
    struct offers offers = {0};
    MAP_FOR_EACH (struct offer, offer, by_key) {
        offer->rank =
            offer->free_milli >= asked ? offer->free_milli : INT64_MAX - offer->free_milli;
        if (offer->has_member || !is_settled)
            VEC_PUSH(offers, offer);
    }
    SORT(offers, compare_offers);
    return offers;
}

static struct domain keys_at(struct topology topology, size_t level)
{
    struct domain keys = {0};
    if (topology.required)
        keys.labels[keys.count++].key = topology.required;
    if (level < topology.preferred.count)
        keys.labels[keys.count++].key = topology.preferred.items[level];
    return keys;
}

struct domains domains_list(const struct job *job, size_t level, bool evicts)
{
    struct arena *arena = &job->engine->job_arena;
    struct domain keys = keys_at(job->roster.topology, level);
    struct domains domains;
    SPAN_ALLOC(arena, domains, 1);
    if (keys.count == 0)
        return domains;

    SCOPED(map_free) struct map by_key = {0};
    FOR_EACH (host, job->engine->cluster->nodes) {
        struct offer *offer = offer_of(arena, &by_key, keys, *host);
        if (offer)
            offer->free_milli += free_milli(job, *host);
    }
    int64_t asked = asked_cards_milli(job);
    asked = asked ? asked : wide_clamp(job->asked.usage.fixed[RESOURCE_CPU]);
    AUTO_VEC struct offers offers = rank_offers(&by_key, mark_members(job, &by_key, keys), asked);

    /* With no domain at all, one attempt still says why. So does one that is too full. */
    domains.items = arena_alloc(arena, offers.count + 1, sizeof(*domains.items));
    domains.items[0] = arena_copy(arena, &keys, 1, sizeof(keys));
    domains.count = offers.count == 0;
    size_t long_shots = evicts ? MOST_DOMAINS_TO_EVICT_IN : 1;
    FOR_EACH (offer, offers) {
        bool is_likely = (*offer)->free_milli >= asked || (*offer)->is_promised;
        if (!is_likely && long_shots == 0)
            break;
        long_shots -= !is_likely;
        domains.items[domains.count++] = &(*offer)->domain;
    }
    return domains;
}
