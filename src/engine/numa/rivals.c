#include "engine/numa/rivals.h"

enum {
    SEARCH_BUDGET = 2048
};

struct search {
    const struct rivals *rivals;
    const struct amounts *asked, *spare;
    size_t zones;
    int64_t *placed; /* of each kind */
    int budget;
};

static void add_kind(struct rivals *rivals, const struct amounts *amounts, int64_t count)
{
    FOR_EACH (kind, rivals->kinds) {
        if (memcmp(&kind->amounts, amounts, sizeof(*amounts)) == 0) {
            kind->count += count;
            return;
        }
    }
    if (!amounts_are_zero(amounts))
        VEC_PUSH(rivals->kinds, (struct rival){*amounts, count});
}

/* One that spans zones counts in full in each of them. */
void rivals_add(struct rivals *rivals, const struct numa_topology *topology,
                const struct shape *shape)
{
    AUTO_VEC struct zone_needs needs = needs_of(topology, shape);
    FOR_EACH (need, needs)
        if (!need->is_init)
            add_kind(rivals, &need->amounts, GREATER(need->width, 1));

    struct pinned_total total = pinned_total_of(topology, shape);
    struct amounts left_by_init = amounts_beyond(&total.peak, &total.lasting);
    if (!topology->aligns_whole_pods)
        add_kind(rivals, &left_by_init, 1);
    amounts_add(&rivals->total, &total.peak, 1);
}

void rivals_free(struct rivals *rivals)
{
    VEC_FREE(rivals->kinds);
}

static bool competes(const struct amounts *taken, const struct amounts *asked,
                     const struct amounts *spare)
{
    for (size_t i = 0; i < MAX_ZONE_RESOURCES; i++)
        if (asked->of[i] > 0 && taken->of[i] > spare->of[i])
            return true;
    return false;
}

/* Adds rivals of kind `first` or later to what the zone has, until it is full; then goes on. */
static bool fill(struct search *search, size_t zone, size_t first, const struct amounts *taken)
{
    static const struct amounts nothing;
    if (zone == search->zones || --search->budget < 0)
        return true;
    if (competes(taken, search->asked, &search->spare[zone]))
        return fill(search, zone + 1, 0, &nothing);

    for (size_t i = first; i < search->rivals->kinds.count; i++) {
        const struct rival *kind = &search->rivals->kinds.items[i];
        if (search->placed[i] == kind->count || !competes(&kind->amounts, search->asked, &nothing))
            continue;
        struct amounts more = *taken;
        amounts_add(&more, &kind->amounts, 1);
        search->placed[i]++;
        if (fill(search, zone, i, &more))
            return true;
        search->placed[i]--;
    }
    return false;
}

bool rivals_could_fill(const struct rivals *rivals, const struct amounts *asked,
                       const struct amounts *spare, size_t count)
{
    AUTO_FREE int64_t *placed = xcalloc(rivals->kinds.count + 1, sizeof(*placed));
    struct search search = {rivals, asked, spare, count, .budget = SEARCH_BUDGET};
    search.placed = placed;
    return fill(&search, 0, 0, &(struct amounts){0});
}
