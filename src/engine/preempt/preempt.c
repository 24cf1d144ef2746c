/* On each node, a trial takes away every pod that may go and puts them back one by one, keeping
 * each that still leaves room. That yields victims of which none is needless, but which ones
 * depends on the order. So several orders are tried: among them, for each card, one that keeps that
 * card clear. Three small shares on one card are then spared when one large share on another would
 * do. */
#include "engine/preempt/preempt.h"

#include "engine/census.h"
#include "engine/filter.h"
#include "engine/preempt/budgets.h"
#include "engine/preempt/cost.h"

enum {
    /* A pod still there this long after it should have gone is stuck, and is not counted on to go.
     */
    OVERDUE_MS = 60 * 1000,
    /* Nodes are searched in order of the least that they could cost, until none could beat the best
     * or, as in kube-scheduler, this many have offered room within the disruption budgets. */
    ENOUGH_OFFERS = 100,
};

struct suspect {
    struct victim victim;
    int64_t size; /* as a part of the node, in millionths */
    int64_t rank; /* within its priority, for the order being tried: highest is spared first */
    bool breaks_budget; /* if all before it were evicted */
    bool in_the_way;    /* of the cards that the order being tried keeps clear */
    bool evicted;
};

struct lead {
    const struct host *host;
    struct cost floor;
};

struct hunt {
    struct query *query;
    const struct preemption_terms *terms;
    struct allowances allowances;
    const struct host *host;
    struct victims removable;
    VEC(struct suspect) suspects;

    const struct host *best_host;
    struct cost best_cost;
    struct victims best_victims;
    bool awaits_binds;
};

static void hunt_free(struct hunt *hunt)
{
    VEC_FREE(hunt->removable);
    VEC_FREE(hunt->suspects);
    VEC_FREE(hunt->best_victims);
}

struct placement placement_on(const struct query *query, const struct host *host)
{
    return (struct placement){host, cards_choose(query, host), volumes_choose(query, host)};
}

static bool beats_best(const struct hunt *hunt, const struct cost *cost)
{
    return !hunt->best_host || cost_compare(cost, &hunt->best_cost) < 0;
}

static bool may_evict(const struct query *query, const struct pod *pod)
{
    const struct engine_settings *settings = query->settings;
    return !pod->tied_to_node &&
           (settings->evicts_any_scheduler || pod->scheduler_name == query->pod->scheduler_name ||
            texts_contain(settings->scheduler_names, pod->scheduler_name->text));
}

/* Its largest part of anything that the preemptor asks for. */
static int64_t size_of(const struct hunt *hunt, const struct pod *pod)
{
    const struct node *node = hunt->host->node;
    int64_t gpus = 0, rest = 0;
    for (size_t i = RESOURCE_CPU; i < RESOURCE_FIXED; i++) {
        wide part =
            (wide)pod->shape->resources.fixed[i] * 1000 / GREATER(node->allocatable.fixed[i], 1);
        if (hunt->query->shape->resources.fixed[i] > 0)
            rest = GREATER(rest, (int64_t)LESSER(part, 1000));
    }
    FOR_EACH (grant, pod->allocation) {
        const struct card *card = inventory_find(&node->inventory, grant->uuid);
        if (card)
            gpus += card_load_milli((struct card_load){grant->memory_mib, grant->cores, 1}, card);
    }
    return gpus * 1000 + rest;
}

static void find_removable(struct hunt *hunt, const struct host *host)
{
    hunt->removable.count = 0;
    FOR_EACH (resident, host->residents) {
        const struct pod *pod = resident->pod;
        if (pod->priority >= hunt->query->pod->priority)
            continue;
        if (resident->hold && resident->hold->purpose == HOLD_PREPARING)
            VEC_PUSH(hunt->removable, (struct victim){pod, resident->hold, .leaving = true});
        if (resident->hold) {
            hunt->awaits_binds = true;
            continue;
        }

        const struct object *ordered = map_get(hunt->terms->ordered, pod->meta.key);
        int64_t due_ms = pod->meta.deleted_ms;
        bool leaving = due_ms || (ordered && text_equal(ordered->uid, pod->meta.uid));
        bool stuck = due_ms && hunt->terms->now_ms > due_ms + OVERDUE_MS;
        if (!stuck && (leaving || may_evict(hunt->query, pod)))
            VEC_PUSH(hunt->removable, (struct victim){pod, .leaving = leaving});
    }
}

static const struct object *presence_of(const struct victim *victim)
{
    return victim->hold ? &victim->hold->meta : &victim->pod->meta;
}

static void take_away(struct cluster *cluster, const struct victim *victim)
{
    cluster_remove(cluster, presence_of(victim)->kind, victim->pod->meta.key);
}

/* Whoever comes first has the best chance of being spared. */
static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    const struct pod *pod_a = a->victim.pod, *pod_b = b->victim.pod;
    const int orders[] = {
        COMPARE(a->victim.leaving, b->victim.leaving),
        COMPARE(a->in_the_way, b->in_the_way),
        COMPARE(b->breaks_budget, a->breaks_budget),
        COMPARE(pod_b->priority, pod_a->priority),
        COMPARE(b->rank, a->rank),
        COMPARE(pod_start_ms(pod_a), pod_start_ms(pod_b)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(pod_a->meta.key, pod_b->meta.key);
}

/* The least important use up the allowances, since those are the ones to evict. */
static void mark_budget_breakers(struct hunt *hunt)
{
    SORT(hunt->suspects, compare_suspects);
    allowances_reset(hunt->allowances);
    for (size_t i = hunt->suspects.count; i-- > 0;) {
        struct suspect *suspect = &hunt->suspects.items[i];
        suspect->breaks_budget =
            !suspect->victim.leaving && !allowances_spend(hunt->allowances, suspect->victim.pod);
    }
}

static bool fits_now(const struct hunt *hunt)
{
    probes_refresh(hunt->query, hunt->host);
    return filters_accept(hunt->query, hunt->host);
}

static void keep_if_best(struct hunt *hunt)
{
    struct cost cost = cost_of_nothing(hunt->query, hunt->host);
    allowances_reset(hunt->allowances);
    FOR_EACH (suspect, hunt->suspects) {
        if (!suspect->evicted)
            continue;
        cost_add(&cost, &suspect->victim);
        cost.budgets_broken +=
            !suspect->victim.leaving && !allowances_spend(hunt->allowances, suspect->victim.pod);
    }
    if (!beats_best(hunt, &cost))
        return;

    hunt->best_host = hunt->host;
    hunt->best_cost = cost;
    hunt->best_victims.count = 0;
    FOR_EACH (suspect, hunt->suspects)
        if (suspect->evicted)
            VEC_PUSH(hunt->best_victims, suspect->victim);
}

/* Starts and ends with every suspect removed. */
static void try_order(struct hunt *hunt)
{
    struct cluster *cluster = hunt->query->cluster;
    SORT(hunt->suspects, compare_suspects);

    struct trial order = trial_begin(cluster);
    FOR_EACH (suspect, hunt->suspects) {
        struct trial reprieve = trial_begin(cluster);
        cluster_put(cluster, presence_of(&suspect->victim));
        suspect->evicted = !fits_now(hunt);
        (suspect->evicted ? trial_undo : trial_keep)(&reprieve);
    }
    trial_undo(&order);
    keep_if_best(hunt);
}

struct card_cost {
    const struct card *card;
    struct cost cost;
};

static int compare_card_costs(const void *left, const void *right)
{
    const struct card_cost *a = left, *b = right;
    int order = cost_compare(&a->cost, &b->cost);
    return order ? order : COMPARE(a->card, b->card);
}

static void mark_in_the_way(struct hunt *hunt, const struct card *card)
{
    FOR_EACH (suspect, hunt->suspects)
        suspect->in_the_way |= pod_holds_card(suspect->victim.pod, card->uuid);
}

/* Keeps clear each card in turn, with as many of the cheapest others as the pod needs. */
static void try_each_card(struct hunt *hunt)
{
    AUTO_VEC VEC(struct card_cost) cards = {0};
    FOR_EACH (card, hunt->host->node->inventory.cards) {
        struct card_cost entry = {card, cost_of_nothing(hunt->query, hunt->host)};
        bool is_held = false;
        FOR_EACH (suspect, hunt->suspects) {
            if (pod_holds_card(suspect->victim.pod, card->uuid)) {
                cost_add(&entry.cost, &suspect->victim);
                entry.cost.budgets_broken += suspect->breaks_budget;
                is_held = true;
            }
        }
        if (is_held)
            VEC_PUSH(cards, entry);
    }
    SORT(cards, compare_card_costs);

    FOR_EACH (anchor, cards) {
        const struct card *card = anchor->card;
        int64_t wanted = hunt->query->shape->resources.fixed[RESOURCE_GPU + card->vendor];
        if (wanted == 0)
            continue;
        FOR_EACH (suspect, hunt->suspects)
            suspect->in_the_way = false;
        mark_in_the_way(hunt, card);
        FOR_EACH (other, cards)
            if (other != anchor && other->card->vendor == card->vendor && --wanted > 0)
                mark_in_the_way(hunt, other->card);
        try_order(hunt);
    }
}

/* False if the pod would not fit even with every suspect gone. */
static bool search_host(struct hunt *hunt, const struct host *host)
{
    struct cluster *cluster = hunt->query->cluster;
    hunt->host = host;
    hunt->suspects.count = 0;
    find_removable(hunt, host);

    struct trial all_gone = trial_begin(cluster);
    FOR_EACH (victim, hunt->removable) {
        VEC_PUSH(hunt->suspects, (struct suspect){*victim, .size = size_of(hunt, victim->pod)});
        take_away(cluster, victim);
    }

    bool fits = fits_now(hunt);
    if (fits) {
        mark_budget_breakers(hunt);
        try_order(hunt); /* the longest-running are spared */
        FOR_EACH (suspect, hunt->suspects)
            suspect->rank = -suspect->size;
        try_order(hunt); /* the smallest are spared, so that fewer go */
        try_each_card(hunt);
    }
    trial_undo(&all_gone);
    probes_refresh(hunt->query, host);
    return fits;
}

static int compare_leads(const void *left, const void *right)
{
    const struct lead *a = left, *b = right;
    int order = cost_compare(&a->floor, &b->floor);
    return order ? order : COMPARE(a->host->position, b->host->position);
}

static void search(struct hunt *hunt, const struct hosts *candidates)
{
    AUTO_VEC VEC(struct lead) leads = {0};
    FOR_EACH (host, *candidates) {
        find_removable(hunt, *host);
        if (hunt->removable.count > 0)
            VEC_PUSH(leads, (struct lead){*host, cost_floor(hunt->query, *host, &hunt->removable)});
    }
    SORT(leads, compare_leads);

    int offers = 0;
    FOR_EACH (lead, leads) {
        if (!beats_best(hunt, &lead->floor) ||
            (offers >= ENOUGH_OFFERS && hunt->best_cost.budgets_broken == 0))
            break;
        offers += search_host(hunt, lead->host);
    }
}

static int compare_victims(const void *a, const void *b)
{
    return strcmp(((const struct victim *)a)->pod->meta.key,
                  ((const struct victim *)b)->pod->meta.key);
}

static struct preemption conclude(const struct hunt *hunt)
{
    struct cluster *cluster = hunt->query->cluster;
    struct preemption found = {
        .outcome = PREEMPTION_FOUND,
        .evictions = (size_t)hunt->best_cost.evictions,
        .budgets_broken = (int)hunt->best_cost.budgets_broken,
    };
    SPAN_COPY(hunt->query->arena, found.victims, hunt->best_victims);
    SORT(found.victims, compare_victims);

    struct trial victims_gone = trial_begin(cluster);
    FOR_EACH (victim, found.victims)
        take_away(cluster, victim);
    found.placement = placement_on(hunt->query, hunt->best_host);
    trial_undo(&victims_gone);
    return found;
}

struct preemption preemption_find(struct query *query, const struct preemption_terms *terms,
                                  const struct hosts *candidates)
{
    const struct cluster *cluster = query->cluster;
    const struct pod *pod = query->pod;
    if (cluster->priorities.count == 0 || cluster->priorities.items[0].priority >= pod->priority)
        return (struct preemption){.outcome = PREEMPTION_NOT_TRIED};
    if (pod->waiting && pod->waiting->never_preempts)
        return (struct preemption){.outcome = PREEMPTION_FORBIDDEN};
    if (cluster->states[KIND_BUDGET] != STATE_READY)
        return (struct preemption){.outcome = PREEMPTION_BLIND};

    SCOPED(hunt_free)
    struct hunt hunt = {
        .query = query,
        .terms = terms,
        .allowances = allowances_of(query->arena, cluster, terms->ordered),
    };
    search(&hunt, candidates);
    if (hunt.best_host)
        return conclude(&hunt);
    return (struct preemption){PREEMPTION_USELESS, .awaits_binds = hunt.awaits_binds};
}
