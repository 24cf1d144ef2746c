#include "explain/defragment/defragment.h"

#include "explain/defragment/rehearsal.h"
#include "explain/defragment/script.h"
#include "explain/defragment/search.h"
#include "explain/defragment/stalemate.h"

/* For each unit of the options' effort. A search has its own, or a part of what is left of the
 * pool if that is more: so the head of the line is searched hardest. */
enum {
    EFFORT_OF_POOL = 200000,
    EFFORT_OF_MEMBER = 1000,
    MOST_POOL_PARTS = 16,
};

/* A stalemate, which stands for later pods like the one that met it. */
struct precedent {
    size_t stalemate;
    size_t steps; /* that had been found by then */
    bool was_cheap;
};

struct campaign {
    struct layout layout;
    struct defragmentation result;
    int64_t pool;
    struct map precedents; /* by gang, or by cohort */
};

static void add_moves(struct layout *layout, const struct occupants *movers, struct step *step)
{
    struct inquiry *inquiry = layout->inquiry;
    step->moves.items = arena_alloc(&inquiry->arena, movers->count, sizeof(struct relocation));
    FOR_EACH (mover, *movers) {
        const struct object *hold = cluster_get(inquiry->cluster, KIND_HOLD,
                                                occupant_replacement(layout, *mover)->meta.key);
        step->moves.items[step->moves.count++] = (struct relocation){
            inquiry_keep(inquiry, &(*mover)->pod->meta), inquiry_keep(inquiry, hold)};
        occupant_set_leaving(*mover, true);
    }
}

/* Plays moves that work, for good. With none, the pod joins the last step. */
static void take_step(struct campaign *campaign, const struct waiter *waiter,
                      const struct solution *solution)
{
    struct layout *layout = &campaign->layout;
    struct inquiry *inquiry = layout->inquiry;
    SCOPED(rehearsal_free) struct rehearsal rehearsal = rehearse(layout, waiter, &solution->movers);
    assert(rehearsal.end == REHEARSAL_WORKS);

    bool is_new = solution->movers.count > 0;
    if (is_new)
        VEC_PUSH(campaign->result.steps, (struct step){.is_fewest = solution->is_proven});
    struct step *step = &campaign->result.steps.items[campaign->result.steps.count - 1];
    FOR_EACH (hold, rehearsal.starts)
        VEC_PUSH(step->starts, inquiry_keep(inquiry, &(*hold)->meta));
    if (is_new) {
        add_moves(layout, &solution->movers, step);
        script_write(inquiry, &rehearsal.opened, step);
    }

    FOR_EACH (each, layout->line)
        each->has_started = cluster_get(inquiry->cluster, KIND_HOLD, each->pod->meta.key);
    layout_refresh(layout, &rehearsal.opened);
}

static int64_t effort_for(const struct campaign *campaign, const struct party *party)
{
    const struct layout *layout = &campaign->layout;
    int64_t parts = GREATER(LESSER((int64_t)layout->cohort_count, MOST_POOL_PARTS), 2);
    return GREATER(campaign->pool / parts,
                   layout->options.effort * EFFORT_OF_MEMBER * (int64_t)party->members.count);
}

/* False if it found moves. */
static bool search_or_explain(struct campaign *campaign, const struct party *party,
                              struct stalemate *ret)
{
    struct layout *layout = &campaign->layout;
    int64_t spent = layout->spent;
    struct solution solution = search_moves(layout, party, effort_for(campaign, party));
    campaign->pool -= layout->spent - spent;

    bool is_stuck = solution.movers.count == 0;
    if (is_stuck)
        *ret = stalemate_explain(layout, party, solution.is_proven);
    else
        take_step(campaign, party->waiter, &solution);
    VEC_FREE(solution.movers);
    return is_stuck;
}

static bool say_the_same(const struct stalemate *a, const struct stalemate *b)
{
    bool same = text_equal(a->message, b->message) && a->hindrances.count == b->hindrances.count;
    for (size_t i = 0; same && i < a->hindrances.count; i++)
        same = a->hindrances.items[i].pod == b->hindrances.items[i].pod &&
               text_equal(a->hindrances.items[i].reason, b->hindrances.items[i].reason);
    return same;
}

static size_t file_stalemate(struct defragmentation *result, struct stalemate stalemate)
{
    FOR_EACH (known, result->stalemates)
        if (say_the_same(known, &stalemate))
            return (size_t)(known - result->stalemates.items);
    VEC_PUSH(result->stalemates, stalemate);
    return result->stalemates.count - 1;
}

/* NULL if the party starts. */
static struct precedent *decide(struct campaign *campaign, const struct party *party)
{
    struct layout *layout = &campaign->layout;
    struct inquiry *inquiry = layout->inquiry;
    int64_t spent = layout->spent;
    const struct decision *decision =
        engine_decide_job(inquiry->engine, party->waiter->pod, NULL, false);
    if (decision->holds.count > 0 && campaign->result.steps.count > 0) {
        take_step(campaign, party->waiter, &(struct solution){0});
        return NULL;
    }

    struct stalemate stalemate = {.is_proven = true};
    stalemate.message = decision->holds.count > 0
                            ? "It needs no move, but waits for room that is kept for another pod."
                            : stalemate_foresee(layout, party, &decision->diagnosis);
    if (!stalemate.message && !search_or_explain(campaign, party, &stalemate))
        return NULL;

    struct precedent *precedent = ARENA_NEW(&inquiry->arena, struct precedent);
    *precedent =
        (struct precedent){file_stalemate(&campaign->result, stalemate),
                           campaign->result.steps.count, layout->spent - spent < EFFORT_OF_MEMBER};
    return precedent;
}

/* Whether any pod starts. Steps seldom help a pod that none could be found for, so only a cheap
 * search is repeated. */
static bool serve(struct campaign *campaign, const struct waiter *waiter)
{
    const struct map *precedents = &campaign->precedents;
    symbol gang = waiter->pod->membership->gang;
    struct precedent *precedent = gang ? map_get(precedents, gang->text) : NULL;
    precedent = precedent ? precedent : map_get(precedents, waiter->cohort->key);

    if (!precedent || (precedent->was_cheap && precedent->steps < campaign->result.steps.count)) {
        SCOPED(party_free) struct party party = party_gather(&campaign->layout, waiter);
        precedent = decide(campaign, &party);
        const char *key = text_or(party.gang, waiter->cohort->key);
        if (precedent)
            map_put(&campaign->precedents, key, precedent);
        else
            map_remove(&campaign->precedents, key);
    }
    if (precedent)
        VEC_PUSH(campaign->result.stalemates.items[precedent->stalemate].pods, waiter->pod);
    return !precedent;
}

/* A pod may start in a step that was found for a later one. */
static void drop_started(struct defragmentation *result, const struct cluster *cluster)
{
    for (size_t i = result->stalemates.count; i-- > 0;) {
        struct pod_list *pods = &result->stalemates.items[i].pods;
        size_t kept = 0;
        FOR_EACH (pod, *pods)
            if (!cluster_get(cluster, KIND_HOLD, (*pod)->meta.key))
                pods->items[kept++] = *pod;
        pods->count = kept;
        if (kept == 0) {
            VEC_FREE(*pods);
            VEC_REMOVE(result->stalemates, i);
        }
    }
}

struct defragmentation defragment(struct inquiry *inquiry, const struct pod_list *waiting,
                                  struct defragment_options options)
{
    struct campaign campaign = {.pool = options.effort * EFFORT_OF_POOL};
    if (waiting->count == 0)
        return campaign.result;

    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    layout_init(&campaign.layout, inquiry, waiting, options);
    FOR_EACH (waiter, campaign.layout.line) {
        /* Again, if its gang has started without it. */
        while (!waiter->has_started && serve(&campaign, waiter))
            continue;
    }
    drop_started(&campaign.result, inquiry->cluster);
    map_free(&campaign.precedents);
    layout_free(&campaign.layout);
    return campaign.result;
}

void defragmentation_free(struct defragmentation *result)
{
    FOR_EACH (step, result->steps) {
        VEC_FREE(step->starts);
        VEC_FREE(step->commands);
    }
    FOR_EACH (stalemate, result->stalemates)
        VEC_FREE(stalemate->pods);
    VEC_FREE(result->steps);
    VEC_FREE(result->stalemates);
}
