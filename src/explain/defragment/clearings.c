#include "explain/defragment/clearings.h"

#include "explain/defragment/floor.h"

enum {
    /* So that one crowded node does not take all the effort. */
    MOST_SETS = 512
};

struct sweep {
    struct layout *layout;
    struct clearing_query query;
    struct occupants movers, chosen;
    struct clearings found;
};

void clearings_free(struct clearings *clearings)
{
    VEC_FREE(clearings->pods);
}

static bool fits(struct sweep *sweep)
{
    sweep->layout->spent += 2;
    return inquiry_fits_on(sweep->layout->inquiry, sweep->query.pod, sweep->query.site->host);
}

static void add_if_housed(struct bulk *balance, const struct occupant *mover)
{
    if (mover->breed->home)
        bulk_add(balance, &mover->breed->held, 1);
}

/* With the chosen and, at best, all from `next` on. */
static bool could_balance(struct sweep *sweep, size_t next)
{
    if (!sweep->query.balance)
        return true;
    struct bulk balance = *sweep->query.balance;
    FOR_EACH (mover, sweep->chosen)
        add_if_housed(&balance, *mover);
    for (size_t i = next; sweep->chosen.count < sweep->query.size && i < sweep->movers.count; i++)
        add_if_housed(&balance, sweep->movers.items[i]);

    bool could = bulk_find_lack(&balance) == BULK_COUNT;
    sweep->found.lacked_balance |= !could;
    return could;
}

/* Whether it could make no difference which of them moves. */
static bool are_twins(const struct occupant *a, const struct occupant *b)
{
    const struct pod *x = a->pod, *y = b->pod;
    return a->breed == b->breed && SPAN_EQUAL(a->cards, b->cards) && x->priority == y->priority &&
           memcmp(a->rations, b->rations, sizeof(a->rations)) == 0 && x->meta.ns == y->meta.ns &&
           labels_equal(x->meta.labels, y->meta.labels) && !x->volumes && !y->volumes &&
           x->claims.count + y->claims.count == 0 && membership_equal(x->membership, y->membership);
}

static void choose_from(struct sweep *sweep, size_t next);

static void choose(struct sweep *sweep, size_t index)
{
    struct occupant *mover = sweep->movers.items[index];
    occupant_set_leaving(mover, true);
    VEC_PUSH(sweep->chosen, mover);
    if (could_balance(sweep, index + 1)) {
        SCOPED(trial_undo) struct trial trial = trial_begin(sweep->layout->inquiry->cluster);
        sweep->layout->spent += 2;
        inquiry_remove(sweep->layout->inquiry, mover->pod);
        choose_from(sweep, index + 1);
    }
    sweep->chosen.count--;
    occupant_set_leaving(mover, false);
}

static void choose_from(struct sweep *sweep, size_t next)
{
    const struct clearing_query *query = &sweep->query;
    struct occupant **movers = sweep->movers.items;
    size_t count = sweep->movers.count, wanted = query->size - sweep->chosen.count;
    size_t floor = floor_on(query->pod, query->site->host, movers + next, count - next);
    if (floor > wanted)
        return;
    if (floor == 0 && sweep->chosen.count > 0 && fits(sweep)) {
        for (size_t i = 0; wanted == 0 && i < query->size; i++)
            VEC_PUSH(sweep->found.pods, sweep->chosen.items[i]);
        return;
    }

    for (size_t i = next; wanted > 0 && i + wanted <= count; i++) {
        if (sweep->layout->spent >= query->until ||
            sweep->found.pods.count >= MOST_SETS * query->size) {
            sweep->found.is_incomplete = true;
            return;
        }
        if (occupant_may_leave(movers[i]) && (i == next || !are_twins(movers[i - 1], movers[i])))
            choose(sweep, i);
    }
}

static bool is_from_afar(const struct refusal *refusal, const struct host *host)
{
    const struct object *blocker = refusal->blocker;
    bool is_of_pods = refusal->reason == REASON_POD_ANTI_AFFINITY ||
                      refusal->reason == REASON_EXISTING_ANTI_AFFINITY;
    return refusal->reason == REASON_SPREAD ||
           (is_of_pods && (!blocker || blocker->kind != KIND_POD ||
                           ((const struct pod *)blocker)->node_name != host->name));
}

static void check_if_barred(struct sweep *sweep)
{
    struct inquiry *inquiry = sweep->layout->inquiry;
    const struct host *host = sweep->query.site->host;
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    FOR_EACH (mover, sweep->movers)
        inquiry_remove(inquiry, (*mover)->pod);
    sweep->layout->spent += 2 + (int64_t)sweep->movers.count;

    AUTO_VEC struct refusals refusals = {0};
    struct refusal objection =
        engine_inspect(inquiry->engine, sweep->query.pod, &host, 1, &refusals);
    sweep->found.is_barred = objection.reason || refusals.count > 0;
    sweep->found.is_barred_from_afar = refusals.count > 0;
    FOR_EACH (refusal, refusals)
        sweep->found.is_barred_from_afar &= is_from_afar(refusal, host);
}

struct clearings clearings_find(struct layout *layout, struct clearing_query query)
{
    struct sweep sweep = {layout, .query = query};
    site_list_movers(query.site, &sweep.movers);
    layout->spent++;
    if (sweep.movers.count >= query.size && could_balance(&sweep, 0)) {
        check_if_barred(&sweep);
        if (!sweep.found.is_barred)
            choose_from(&sweep, 0);
    }
    VEC_FREE(sweep.movers);
    VEC_FREE(sweep.chosen);
    return sweep.found;
}
