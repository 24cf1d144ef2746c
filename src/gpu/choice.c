#include "gpu/choice.h"

enum {
    SAME_CARD = 1 << 16 /* closer than any link */
};

struct candidate {
    const struct gpu_device *device;
    bool is_required, is_taken;
    int64_t to_taken, to_all; /* sums of closeness */
};

struct search {
    const struct gpu_set *set;
    VEC(struct candidate) candidates;
    int64_t within, across; /* the closeness inside the group, and between it and the rest */
    size_t taken;
};

static int64_t closeness(const struct search *search, const struct candidate *a,
                         const struct candidate *b)
{
    if (a->device->card == b->device->card)
        return a == b ? 0 : SAME_CARD;
    return *gpu_closeness(search->set, a->device->card, b->device->card);
}

static void take(struct search *search, struct candidate *candidate)
{
    candidate->is_taken = true;
    search->taken++;
    search->within += candidate->to_taken;
    search->across += candidate->to_all - 2 * candidate->to_taken;
    FOR_EACH (other, search->candidates)
        other->to_taken += closeness(search, candidate, other);
}

static bool is_better(int64_t within, int64_t across, int64_t best_within, int64_t best_across)
{
    return within != best_within ? within > best_within : across < best_across;
}

/* From the required devices and the seed, by adding the closest each time. */
static void grow(struct search *search, struct candidate *seed, size_t count)
{
    search->within = search->across = 0;
    search->taken = 0;
    FOR_EACH (candidate, search->candidates) {
        candidate->is_taken = false;
        candidate->to_taken = 0;
    }
    FOR_EACH (candidate, search->candidates)
        if (candidate->is_required)
            take(search, candidate);

    for (struct candidate *next = seed; next && search->taken < count;) {
        if (!next->is_taken)
            take(search, next);
        next = NULL;
        FOR_EACH (each, search->candidates)
            if (!each->is_taken &&
                (!next || is_better(each->to_taken, each->to_all, next->to_taken, next->to_all)))
                next = each;
    }
}

void gpu_choose(const struct gpu_set *set, struct texts available, size_t count,
                struct text_list *chosen)
{
    struct search search = {.set = set};
    struct texts required = {chosen->items, chosen->count};
    FOR_EACH (device, set->devices)
        if (texts_contain(available, device->id) || texts_contain(required, device->id))
            VEC_PUSH(search.candidates, (struct candidate){device, .is_required = texts_contain(
                                                                       required, device->id)});
    FOR_EACH (a, search.candidates)
        FOR_EACH (b, search.candidates)
            a->to_all += closeness(&search, a, b);

    struct candidate *best = NULL;
    int64_t best_within = 0, best_across = 0;
    FOR_EACH (seed, search.candidates) {
        grow(&search, seed, count);
        if (!best || is_better(search.within, search.across, best_within, best_across))
            best = seed, best_within = search.within, best_across = search.across;
    }

    grow(&search, best, count);
    FOR_EACH (candidate, search.candidates)
        if (candidate->is_taken && !candidate->is_required)
            VEC_PUSH(*chosen, candidate->device->id);
    VEC_FREE(search.candidates);
}
