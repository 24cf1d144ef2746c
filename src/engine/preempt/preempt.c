/* On each node, a trial takes away every pod that may go and puts them back one by one, keeping
 * each that still leaves room. That yields victims of which none is needless, but which ones
 * depends on the order. So several orders are tried: among them, for each card, one that keeps that
 * card clear. Three small shares on one card are then spared when one large share on another would
 * do. A gang goes, or is spared, as one. */
#include "engine/preempt/preempt.h"

#include "engine/census.h"
#include "engine/filter.h"
#include "engine/preempt/budgets.h"
#include "engine/preempt/cost.h"

enum {
    /* Nodes are searched in order of the least that they could cost, until none could beat the best
     * or, as in kube-scheduler, this many have offered room within the disruption budgets. */
    ENOUGH_OFFERS = 100,
    /* One pod can declare a gang of thousands. Past the first effort its members take any node that
     * is about as good as the last best; past the second they take none. */
    THOROUGH_EFFORT = 250 * 1000,
    MOST_EFFORT = 5 * 1000 * 1000,
    EFFORT_OF_A_MOVE = 4, /* of a pod, in a trial */
    BUDGET_CHECKS_PER_EFFORT = 100,
};

/* Pods that go together or not at all. */
struct unit {
    struct victims members; /* in the query's arena; none if they may not go */
    const struct host *suspected_on;
};

struct suspect {
    struct victim victim; /* on this node */
    struct unit *unit;
    int64_t size; /* as a part of the node, in millionths */
    int64_t rank; /* within its priority, for the order being tried: highest is spared first */
    bool breaks_budget; /* or a guarantee, if all before it were evicted */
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
    struct victims removable, chosen;
    struct map gangs; /* units, by the key of their gang */
    VEC(struct suspect) suspects;

    const struct host *best_host;
    struct cost best_cost;
    struct victims best_victims;
    bool awaits_binds;
    int64_t effort;
};

static void hunt_free(struct hunt *hunt)
{
    VEC_FREE(hunt->removable);
    VEC_FREE(hunt->chosen);
    map_free(&hunt->gangs);
    VEC_FREE(hunt->suspects);
    VEC_FREE(hunt->best_victims);
}

static bool beats_best(const struct hunt *hunt, const struct cost *cost)
{
    return !hunt->best_host || cost_compare(cost, &hunt->best_cost) < 0;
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

static struct unit *unit_new(const struct hunt *hunt, const struct victims *members)
{
    struct unit *unit = ARENA_NEW(hunt->query->arena, struct unit);
    SPAN_COPY(hunt->query->arena, unit->members, *members);
    return unit;
}

/* Of a bound pod. A gang is gathered once, however many nodes it is on. */
static struct unit *unit_of(struct hunt *hunt, const struct pod *pod)
{
    symbol gang = pod_is_leaving(hunt->terms, pod) ? NULL : pod->membership->gang;
    struct unit *unit = gang ? map_get(&hunt->gangs, gang->text) : NULL;
    if (unit)
        return unit;

    hunt->chosen.count = 0;
    if (!victims_add_unit(&hunt->chosen, hunt->query->brief->claimant, hunt->terms, pod, false)) {
        hunt->awaits_binds |= gang && pod->priority < hunt->query->pod->priority; /* of a mate */
        return NULL;
    }
    unit = unit_new(hunt, &hunt->chosen);
    if (gang && unit->members.count > 1)
        map_put(&hunt->gangs, gang->text, unit);
    return unit;
}

static struct unit *unit_of_hold(struct hunt *hunt, const struct hold *hold)
{
    const struct pod *pod = hold->pod;
    if (pod->priority >= hunt->query->pod->priority || hold_is_promise(hold))
        return NULL;

    hunt->awaits_binds = true;
    if (hold->purpose != HOLD_PREPARING || pod->membership->gang)
        return NULL;
    return unit_new(hunt, &(struct victims){&(struct victim){pod, hold, true}, .count = 1});
}

static void find_suspects(struct hunt *hunt, const struct host *host)
{
    hunt->host = host;
    hunt->removable.count = hunt->suspects.count = 0;
    hunt->effort += (int64_t)host->residents.count;
    FOR_EACH (resident, host->residents) {
        struct unit *unit =
            resident->hold ? unit_of_hold(hunt, resident->hold) : unit_of(hunt, resident->pod);
        if (!unit)
            continue;

        struct victim victim = {resident->pod, resident->hold, unit->members.items[0].leaving};
        VEC_PUSH(hunt->removable, victim);
        if (unit->suspected_on != host)
            VEC_PUSH(hunt->suspects, (struct suspect){victim, .unit = unit});
        unit->suspected_on = host;
    }
    FOR_EACH (suspect, hunt->suspects)
        suspect->unit->suspected_on = NULL;
}

static bool is_here(const struct hunt *hunt, const struct victim *victim)
{
    return victim->hold || victim->pod->node_name == hunt->host->name;
}

static bool holds_card(const struct suspect *suspect, const struct card *card)
{
    FOR_EACH (member, suspect->unit->members)
        if (pod_holds_card(member->pod, card->uuid))
            return true;
    return false;
}

static void choose(struct hunt *hunt, const struct suspect *suspect)
{
    FOR_EACH (member, suspect->unit->members)
        VEC_PUSH(hunt->chosen, *member);
}

static bool leaves_guarantees(struct hunt *hunt)
{
    bool leaves =
        victims_leave_guarantees(&hunt->chosen, hunt->query->brief->claimant, hunt->terms);
    hunt->awaits_binds |= !leaves;
    return leaves;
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
        COMPARE(pod_b->membership->shuns_preemption, pod_a->membership->shuns_preemption),
        COMPARE(pod_b->priority, pod_a->priority),
        COMPARE(b->unit->members.count, a->unit->members.count),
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
    hunt->chosen.count = 0;
    for (size_t i = hunt->suspects.count; i-- > 0;) {
        assert(hunt->suspects.items);
        struct suspect *suspect = &hunt->suspects.items[i];
        FOR_EACH (member, suspect->unit->members)
            if (!member->leaving && !allowances_spend(hunt->allowances, member->pod))
                suspect->breaks_budget = true;

        choose(hunt, suspect);
        if (!leaves_guarantees(hunt)) {
            suspect->breaks_budget = true;
            hunt->chosen.count -= suspect->unit->members.count;
        }
    }
}

static bool fits_now(const struct hunt *hunt)
{
    probes_refresh(hunt->query, hunt->host);
    return filters_accept(hunt->query, hunt->host);
}

static void keep_if_best(struct hunt *hunt)
{
    hunt->chosen.count = 0;
    FOR_EACH (suspect, hunt->suspects)
        if (suspect->evicted)
            choose(hunt, suspect);

    struct cost cost = cost_of_nothing(hunt->query, hunt->host);
    FOR_EACH (victim, hunt->chosen) {
        cost_add(&cost, victim);
        cost.unwilling += !victim->leaving && victim->pod->membership->shuns_preemption;
    }
    cost.budgets_broken = allowances_count_broken(hunt->allowances, &hunt->chosen);

    /* Only a higher priority may break a budget, and only as a last resort. */
    bool reclaims = cost.top_priority >= hunt->query->pod->priority;
    if (!beats_best(hunt, &cost) || (reclaims && cost.budgets_broken > 0) ||
        !leaves_guarantees(hunt))
        return;

    hunt->best_host = hunt->host;
    hunt->best_cost = cost;
    hunt->best_victims.count = 0;
    FOR_EACH (victim, hunt->chosen)
        VEC_PUSH(hunt->best_victims, *victim);
}

/* Starts and ends with every suspect removed. */
static void try_order(struct hunt *hunt)
{
    struct cluster *cluster = hunt->query->cluster;
    SORT(hunt->suspects, compare_suspects);

    hunt->effort += EFFORT_OF_A_MOVE * (int64_t)hunt->suspects.count;
    struct trial order = trial_begin(cluster);
    FOR_EACH (suspect, hunt->suspects) {
        struct trial reprieve = trial_begin(cluster);
        FOR_EACH (member, suspect->unit->members)
            if (is_here(hunt, member))
                victim_put_back(cluster, member);
        suspect->evicted = !fits_now(hunt);
        (suspect->evicted ? trial_undo : trial_keep)(&reprieve);
    }
    keep_if_best(hunt);
    trial_undo(&order);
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
        suspect->in_the_way |= holds_card(suspect, card);
}

/* Keeps clear each card in turn, with as many of the cheapest others as the pod needs. */
static void try_each_card(struct hunt *hunt)
{
    AUTO_VEC VEC(struct card_cost) cards = {0};
    FOR_EACH (card, hunt->host->node->inventory.cards) {
        struct card_cost entry = {card, cost_of_nothing(hunt->query, hunt->host)};
        bool is_held = false;
        FOR_EACH (suspect, hunt->suspects) {
            if (holds_card(suspect, card)) {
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
    find_suspects(hunt, host);
    FOR_EACH (suspect, hunt->suspects)
        suspect->size = size_of(hunt, suspect->victim.pod);
    mark_budget_breakers(hunt);

    hunt->effort += EFFORT_OF_A_MOVE * (int64_t)hunt->removable.count;
    struct trial all_gone = trial_begin(cluster);
    FOR_EACH (victim, hunt->removable)
        victim_take_away(cluster, victim);

    bool fits = fits_now(hunt);
    if (fits) {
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
        find_suspects(hunt, *host);
        if (hunt->removable.count > 0)
            VEC_PUSH(leads, (struct lead){*host, cost_floor(hunt->query, *host, &hunt->removable)});
    }
    SORT(leads, compare_leads);

    int offers = 0;
    FOR_EACH (lead, leads) {
        if (!beats_best(hunt, &lead->floor) ||
            (offers >= ENOUGH_OFFERS && hunt->best_cost.budgets_broken == 0))
            break;
        offers += search_host(hunt, lead->host) && hunt->best_host;
    }
}

static bool meets_standard(const struct cost *cost, const struct cost *standard)
{
    return cost->budgets_broken <= standard->budgets_broken &&
           cost->unwilling <= standard->unwilling && cost->top_priority <= standard->top_priority &&
           cost->evictions <= standard->evictions;
}

/* Once round the nodes, from the last that was chosen. */
static bool search_hastily(struct hunt *hunt, const struct hosts *candidates,
                           const struct pursuit *pursuit)
{
    size_t first = 0;
    while (first < candidates->count && candidates->items[first]->position < pursuit->position)
        first++;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct host *host = candidates->items[(first + i) % candidates->count];
        find_suspects(hunt, host);
        struct cost floor = cost_floor(hunt->query, host, &hunt->removable);
        if (hunt->removable.count > 0 && meets_standard(&floor, &pursuit->standard) &&
            search_host(hunt, host) && hunt->best_host &&
            meets_standard(&hunt->best_cost, &pursuit->standard))
            return true;
    }
    return false;
}

static void pursue(struct hunt *hunt, const struct hosts *candidates, struct pursuit *pursuit)
{
    const struct shape *shape = hunt->query->shape;
    if (pursuit->effort <= THOROUGH_EFFORT || pursuit->shape != shape ||
        !search_hastily(hunt, candidates, pursuit)) {
        search(hunt, candidates);
        pursuit->shape = hunt->best_host ? shape : NULL;
        pursuit->standard = hunt->best_cost;
    }
    size_t budget_checks = hunt->allowances.count * hunt->terms->ordered->count;
    pursuit->effort += hunt->effort + (int64_t)budget_checks / BUDGET_CHECKS_PER_EFFORT;
    pursuit->position = hunt->best_host ? hunt->best_host->position : 0;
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
    SORT(found.victims, victim_compare_keys);

    struct trial victims_gone = trial_begin(cluster);
    FOR_EACH (victim, found.victims)
        victim_take_away(cluster, victim);
    found.placement = placement_on(hunt->query, hunt->best_host);
    trial_undo(&victims_gone);
    return found;
}

enum preemption_outcome preemption_check(const struct claimant *claimant,
                                         const struct preemption_terms *terms)
{
    const struct cluster *cluster = claimant->cluster;
    const struct pod *pod = claimant->pod;
    if (cluster->priorities.count == 0 ||
        (int64_t)cluster->priorities.items[0].priority >=
            (int64_t)pod->priority + claimant_reclaims(claimant, terms->now_ms))
        return PREEMPTION_NOT_TRIED;
    if (pod->waiting && pod->waiting->never_preempts)
        return PREEMPTION_FORBIDDEN;
    return cluster->states[KIND_BUDGET] == STATE_READY ? PREEMPTION_USELESS : PREEMPTION_BLIND;
}

bool pursuit_is_spent(const struct pursuit *pursuit)
{
    return pursuit->effort > MOST_EFFORT;
}

struct preemption preemption_find(struct query *query, const struct hosts *candidates)
{
    const struct cluster *cluster = query->cluster;
    const struct preemption_terms *terms = query->brief->terms;
    enum preemption_outcome outcome = preemption_check(query->brief->claimant, terms);
    struct pursuit *pursuit = query->brief->pursuit ? query->brief->pursuit : &(struct pursuit){0};
    if (outcome != PREEMPTION_USELESS || pursuit_is_spent(pursuit))
        return (struct preemption){.outcome = outcome};

    SCOPED(hunt_free)
    struct hunt hunt = {
        .query = query,
        .terms = terms,
        .allowances = allowances_of(query->arena, cluster, terms->ordered),
    };
    pursue(&hunt, candidates, pursuit);
    if (hunt.best_host)
        return conclude(&hunt);
    return (struct preemption){PREEMPTION_USELESS, .awaits_binds = hunt.awaits_binds};
}
