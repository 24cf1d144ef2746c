#include "explain/fix/moves.h"

#include "explain/anchor.h"
#include "model/budget.h"

enum {
    MOST_MOVES = 4
};

struct mover {
    const struct pod *pod;
    int64_t size; /* as a part of the node, GPUs first */
    bool superseded, chosen;
};

struct search {
    struct inquiry *inquiry;
    const struct pod *pod;
    const struct host *host;
    VEC(struct mover) movers; /* smallest first */
};

static int64_t size_on(const struct pod *pod, const struct host *host)
{
    const struct resources *asked = &pod->shape->resources;
    wide size = 0;
    for (size_t i = RESOURCE_CPU; i < resources_count(asked); i++) {
        int64_t total = resources_named(&host->node->allocatable, resources_name(asked, i));
        size +=
            (wide)resources_at(asked, i) * (i >= RESOURCE_GPU ? 100000 : 1000) / GREATER(total, 1);
    }
    return wide_clamp(size);
}

static int compare_movers(const void *left, const void *right)
{
    const struct mover *a = left, *b = right;
    int order = COMPARE(b->superseded, a->superseded);
    order = order ? order : COMPARE(a->size, b->size);
    return order ? order : strcmp(a->pod->meta.key, b->pod->meta.key);
}

/* The pod stands for its own replacement here, which one with claims cannot. */
static bool may_move(struct inquiry *inquiry, const struct pod *pod)
{
    return pod->claims.count == 0 &&
           !anchor_of(inquiry, pod, (struct losses){.progress = true, .local_data = true});
}

static void list_movers(struct search *search, const struct pod *waiting)
{
    const struct records *records = search->inquiry->records;
    FOR_EACH (resident, search->host->residents) {
        const struct pod *pod = resident->pod;
        const struct record *record = records_of(records, &pod->meta);
        if (resident->hold || pod->meta.deleted_ms || !record)
            continue;
        bool superseded = owner_supersedes(records, records_of(records, &waiting->meta), record);
        if (superseded || may_move(search->inquiry, pod))
            VEC_PUSH(search->movers,
                     (struct mover){pod, size_on(pod, search->host), superseded, false});
    }
    SORT(search->movers, compare_movers);
}

static void remove_chosen(const struct search *search)
{
    FOR_EACH (mover, search->movers)
        if (mover->chosen)
            inquiry_remove(search->inquiry, mover->pod);
}

static bool makes_room(const struct search *search)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(search->inquiry->cluster);
    remove_chosen(search);
    return inquiry_fits_on(search->inquiry, search->pod, search->host);
}

static bool keeps_budgets(const struct search *search)
{
    const struct cluster *cluster = search->inquiry->cluster;
    MAP_FOR_EACH (const struct budget, budget, &cluster->objects[KIND_BUDGET]) {
        int64_t taken = 0;
        FOR_EACH (mover, search->movers)
            taken +=
                mover->chosen && !mover->superseded && budget_covers(budget, &mover->pod->meta);
        if (taken > 0 &&
            taken > budget_allowance(budget, &cluster->objects[KIND_POD], &(struct map){0}))
            return false;
    }
    return true;
}

/* As the commands do it: the node is cordoned while they go, and the pod comes after. */
static bool rehouse(const struct search *search, bool with_pod, struct moves *ret)
{
    struct inquiry *inquiry = search->inquiry;
    AUTO_VEC VEC(struct move) moves = {0};
    SCOPED(trial_undo) struct trial trial = trial_begin(inquiry->cluster);
    remove_chosen(search);
    inquiry_set_cordon(inquiry, search->host, true);
    for (size_t i = search->movers.count; i-- > 0;) {
        const struct mover *mover = &search->movers.items[i];
        if (!mover->chosen)
            continue;
        const struct hold *hold = mover->superseded ? NULL : inquiry_place(inquiry, mover->pod);
        if (!mover->superseded && (!hold || hold->node_name == search->host->name))
            return false;
        VEC_PUSH(moves, (struct move){mover->pod, hold ? hold->node_name : NULL});
    }
    inquiry_set_cordon(inquiry, search->host, false);
    if (moves.count > MOST_MOVES || !keeps_budgets(search) ||
        (with_pod && !inquiry_fits_on(inquiry, search->pod, search->host)))
        return false;
    SPAN_COPY(&inquiry->arena, *ret, moves);
    return true;
}

static void choose_all(struct search *search, bool chosen)
{
    FOR_EACH (mover, search->movers)
        mover->chosen = chosen;
}

static bool try_each_alone(struct search *search, struct moves *ret)
{
    FOR_EACH (mover, search->movers) {
        choose_all(search, false);
        mover->chosen = true;
        if (makes_room(search) && rehouse(search, true, ret))
            return true;
    }
    return false;
}

/* Takes all that could go alone, then spares the smallest, so that few remain. */
static bool try_several(struct search *search, struct moves *ret)
{
    for (size_t i = search->movers.count; i-- > 0;) {
        choose_all(search, false);
        search->movers.items[i].chosen = true;
        if (!rehouse(search, false, ret))
            VEC_REMOVE(search->movers, i);
    }
    choose_all(search, true);
    if (!makes_room(search))
        return false;
    FOR_EACH (mover, search->movers) {
        mover->chosen = false;
        mover->chosen = !makes_room(search);
    }
    return rehouse(search, true, ret);
}

struct moves moves_find(struct inquiry *inquiry, const struct pod *waiting, const struct pod *pod,
                        const struct host *host)
{
    struct search search = {inquiry, pod, .host = host};
    struct moves moves = {0};
    list_movers(&search, waiting);
    choose_all(&search, true);
    bool found =
        makes_room(&search) && (try_each_alone(&search, &moves) || try_several(&search, &moves));
    VEC_FREE(search.movers);
    return found ? moves : (struct moves){0};
}
