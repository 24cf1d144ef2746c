#include "explain/defragment/rehearsal.h"

#include "explain/defragment/floor.h"

struct stage {
    struct layout *layout;
    struct rehearsal *rehearsal;
    struct occupants deferred; /* until the cordons are lifted; the next to be placed is last */
};

void rehearsal_free(struct rehearsal *rehearsal)
{
    VEC_FREE(rehearsal->opened);
    VEC_FREE(rehearsal->starts);
    VEC_FREE(rehearsal->holds);
}

static bool rehouse(struct stage *stage, struct occupant *mover)
{
    struct layout *layout = stage->layout;
    const struct hold *hold = inquiry_place(layout->inquiry, occupant_replacement(layout, mover));
    layout_charge_decision(layout);
    if (hold)
        VEC_PUSH(stage->rehearsal->holds, hold);
    return hold;
}

static bool would_preempt(struct layout *layout, struct occupant *mover)
{
    struct inquiry *inquiry = layout->inquiry;
    const struct cluster *cluster = inquiry->cluster;
    bool has_prey = cluster->books.has_guarantees ||
                    (cluster->priorities.count > 0 &&
                     cluster->priorities.items[0].priority < mover->pod->priority);
    if (!layout->options.preempts || !has_prey)
        return false;

    layout->spent += (int64_t)layout->sites.count;
    struct preemption_terms terms = {inquiry->now_ms, layout->options.evicted};
    return engine_decide(inquiry->engine, occupant_replacement(layout, mover), &terms)
               ->preemption.evictions > 0;
}

static void defer(struct stage *stage, struct occupant *mover)
{
    size_t at = 0;
    while (at < stage->deferred.count &&
           stage->deferred.items[at]->pod->priority < mover->pod->priority)
        at++;
    VEC_INSERT(stage->deferred, at, mover);
}

static bool evict_all(struct stage *stage, const struct occupants *movers)
{
    FOR_EACH (mover, *movers) {
        inquiry_remove(stage->layout->inquiry, (*mover)->pod);
        if (rehouse(stage, *mover))
            continue;
        if (would_preempt(stage->layout, *mover))
            return false;
        defer(stage, *mover);
    }
    return true;
}

/* Those of a priority above this one. */
static bool rehouse_deferred(struct stage *stage, int64_t priority)
{
    while (stage->deferred.count > 0 &&
           stage->deferred.items[stage->deferred.count - 1]->pod->priority > priority) {
        struct occupant *mover = VEC_POP(stage->deferred);
        if (!rehouse(stage, mover)) {
            stage->rehearsal->stranded = mover;
            return false;
        }
    }
    return true;
}

/* With its gang. */
static bool start(struct stage *stage, const struct pod *pod)
{
    struct inquiry *inquiry = stage->layout->inquiry;
    if (cluster_get(inquiry->cluster, KIND_HOLD, pod->meta.key))
        return true;

    const struct decision *decision = engine_decide_job(inquiry->engine, pod, NULL, false);
    for (int64_t i = 0; i <= decision->diagnosis.gang.fitting + (int64_t)decision->holds.count; i++)
        layout_charge_decision(stage->layout);
    if (decision->stand_in && decision->holds.count > 0)
        cluster_remove(inquiry->cluster, KIND_HOLD, decision->stand_in->meta.key);
    FOR_EACH (hold, decision->holds) {
        cluster_put(inquiry->cluster, &(*hold)->meta);
        VEC_PUSH(stage->rehearsal->holds, *hold);
        if (!(*hold)->pod->declarer)
            VEC_PUSH(stage->rehearsal->starts, *hold);
    }
    return decision->holds.count > 0;
}

/* Another pod that waits will take the room if it can. */
static void let_rival_try(struct stage *stage, const struct waiter *rival)
{
    struct layout *layout = stage->layout;
    if (rival->has_started || rival->cohort->refused_in == layout->rehearsals)
        return;

    bool has_hope = false;
    FOR_EACH (site, stage->rehearsal->opened)
        has_hope = has_hope || floor_is_zero(rival->pod, (*site)->host);
    if (!has_hope || !start(stage, rival->pod))
        rival->cohort->refused_in = layout->rehearsals;
}

static void take_turns(struct stage *stage, const struct waiter *target)
{
    struct layout *layout = stage->layout;
    struct rehearsal *rehearsal = stage->rehearsal;
    layout->spent += (int64_t)(layout->line.count / 256 + layout->cohort_count / 16);
    rehearsal->end = REHEARSAL_STRANDS;
    FOR_EACH (waiter, layout->line) {
        if (!rehouse_deferred(stage, waiter->pod->priority))
            return;
        if (waiter != target) {
            let_rival_try(stage, waiter);
        } else if (!start(stage, target->pod)) {
            rehearsal->end = REHEARSAL_LEAVES_WAITING;
            return;
        }
    }
    if (rehouse_deferred(stage, INT64_MIN))
        rehearsal->end = REHEARSAL_WORKS;
}

struct rehearsal rehearse(struct layout *layout, const struct waiter *target,
                          const struct occupants *movers)
{
    struct rehearsal rehearsal = {.end = REHEARSAL_PREEMPTS};
    struct stage stage = {layout, .rehearsal = &rehearsal};
    layout->rehearsals++;
    FOR_EACH (mover, *movers)
        sites_add_once(&rehearsal.opened, (*mover)->site);

    FOR_EACH (site, rehearsal.opened)
        site_set_cordon(layout, *site, true);
    bool is_harmless = evict_all(&stage, movers);
    FOR_EACH (site, rehearsal.opened)
        site_set_cordon(layout, *site, false);
    if (is_harmless)
        take_turns(&stage, target);
    VEC_FREE(stage.deferred);
    return rehearsal;
}
