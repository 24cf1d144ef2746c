#include "engine/preempt/cost.h"

int64_t pod_start_ms(const struct pod *pod)
{
    return pod->started_ms ? pod->started_ms : INT64_MAX;
}

bool pod_holds_card(const struct pod *pod, symbol uuid)
{
    FOR_EACH (grant, pod->allocation)
        if (grant->uuid == uuid)
            return true;
    return false;
}

struct cost cost_of_nothing(const struct query *query, const struct host *host)
{
    return (struct cost){.top_priority = INT64_MIN,
                         .elsewhere = query->brief->promised_node != host->name};
}

void cost_add(struct cost *cost, const struct victim *victim)
{
    const struct pod *pod = victim->pod;
    if (victim->leaving)
        return;
    if (pod->priority > cost->top_priority)
        cost->minus_start_ms = INT64_MIN;
    cost->top_priority = GREATER(cost->top_priority, pod->priority);
    if (pod->priority == cost->top_priority)
        cost->minus_start_ms = GREATER(cost->minus_start_ms, -pod_start_ms(pod));
    cost->priority_sum += (int64_t)pod->priority - INT32_MIN; /* so that every victim adds to it */
    cost->evictions++;
}

int cost_compare(const struct cost *a, const struct cost *b)
{
    const int64_t left[] = {a->budgets_broken, a->unwilling,      a->top_priority, a->priority_sum,
                            a->evictions,      a->minus_start_ms, a->elsewhere};
    const int64_t right[] = {b->budgets_broken, b->unwilling,      b->top_priority, b->priority_sum,
                             b->evictions,      b->minus_start_ms, b->elsewhere};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return COMPARE(left[i], right[i]);
    return 0;
}

/* How many pods must go to free `lacking`, if none frees more than `largest`. */
static int64_t pods_to_free(wide lacking, int64_t largest)
{
    return lacking > 0 && largest > 0 ? wide_clamp((lacking + largest - 1) / largest) : 0;
}

static int64_t fewest_for_resources(const struct query *query, const struct host *host,
                                    const struct victims *suspects)
{
    int64_t fewest = 0;
    for (size_t i = 0; i < RESOURCE_FIXED; i++) {
        int64_t asked = query->shape->resources.fixed[i], largest = 0;
        FOR_EACH (suspect, *suspects)
            largest = GREATER(largest, suspect->pod->shape->resources.fixed[i]);
        wide lacking = asked ? host->used.fixed[i] + asked - host->node->allocatable.fixed[i] : 0;
        fewest = GREATER(fewest, pods_to_free(lacking, largest));
    }
    return fewest;
}

static int compare_counts(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Whole cards must be cleared of all their holders; the emptiest take the fewest evictions. */
static int64_t fewest_for_cards(const struct gpu_ask *ask, const struct host *host,
                                const struct victims *suspects)
{
    const struct inventory *inventory = &host->node->inventory;
    if (!gpu_ask_is_whole(ask) || inventory->modes[ask->vendor] != GPUS_BY_CARD ||
        host->ledger.unidentified[ask->vendor] > 0)
        return 0;

    int64_t holders[MAX_CARDS_PER_NODE], in_the_way = 0, most_held = 0;
    for (size_t i = 0; i < inventory->cards.count; i++)
        holders[i] = host->ledger.loads.items[i].holders;
    qsort(holders, inventory->cards.count, sizeof(*holders), compare_counts);
    for (size_t i = 0; i < inventory->cards.count && i < (size_t)ask->count; i++)
        in_the_way += holders[i];
    FOR_EACH (suspect, *suspects)
        most_held = GREATER(most_held, (int64_t)suspect->pod->allocation.count);
    return pods_to_free(in_the_way, most_held);
}

static int compare_cheapness(const void *left, const void *right)
{
    const struct pod *a = ((const struct victim *)left)->pod,
                     *b = ((const struct victim *)right)->pod;
    return a->priority != b->priority ? COMPARE(a->priority, b->priority)
                                      : COMPARE(pod_start_ms(b), pod_start_ms(a));
}

struct cost cost_floor(const struct query *query, const struct host *host, struct victims *suspects)
{
    struct cost floor = cost_of_nothing(query, host);
    FOR_EACH (suspect, *suspects)
        if (suspect->leaving)
            return floor;

    int64_t fewest = GREATER(fewest_for_resources(query, host, suspects), 1);
    FOR_EACH (ask, query->shape->gpus.asks)
        fewest = GREATER(fewest, fewest_for_cards(ask, host, suspects));

    SORT(*suspects, compare_cheapness);
    FOR_EACH (suspect, *suspects)
        if (floor.evictions < fewest)
            cost_add(&floor, suspect);
    return floor;
}
