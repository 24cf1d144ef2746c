#include "engine/card_links.h"

#include "model/gpu/group.h"

struct group {
    size_t count;
    const struct card_candidate *members[MAX_CARDS_PER_NODE]; /* in their order */
    int64_t cost, strength;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct card_candidate *a = left, *b = right;
    if (a->cost != b->cost)
        return COMPARE(a->cost, b->cost);
    if (a->ties_first != b->ties_first)
        return COMPARE(a->ties_first, b->ties_first);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->ties != b->ties ? COMPARE(a->ties, b->ties) : COMPARE(a->number, b->number);
}

void candidates_sort(struct card_candidate *candidates, size_t count)
{
    qsort(candidates, count, sizeof(*candidates), compare_candidates);
}

void candidates_weigh_idle_ties(const struct inventory *inventory, const bool *is_idle,
                                struct card_candidate *candidates, size_t count)
{
    for (size_t other = 0; other < inventory->cards.count; other++) {
        const struct card *card = &inventory->cards.items[other];
        if (!is_idle[other] || !card->healthy || card->cordoned)
            continue;
        for (size_t i = 0; i < count; i++)
            if (is_idle[candidates[i].number])
                candidates[i].ties += links_score(inventory->links, other, candidates[i].number);
    }
}

void candidates_weigh_mutual_ties(struct links links, struct card_candidate *candidates,
                                  size_t count)
{
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            candidates[a].ties_first +=
                links_score(links, candidates[a].number, candidates[b].number);
}

/* Those that cost less than the last one needed must be in, and those that cost more cannot be. */
static void narrow(struct links links, struct group *group, size_t wanted)
{
    int64_t limit = group->members[wanted - 1]->cost;
    struct group_option options[MAX_CARDS_PER_NODE];
    size_t count = 0;
    for (; count < group->count && group->members[count]->cost <= limit; count++)
        options[count] = (struct group_option){group->members[count]->number,
                                               .is_required = group->members[count]->cost < limit};
    group->strength = group_choose(links, options, count, wanted);

    group->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (options[i].is_taken) {
            group->cost += group->members[i]->cost;
            group->members[group->count++] = group->members[i];
        }
    }
}

static bool is_better(const struct group *a, const struct group *b)
{
    if (a->cost != b->cost)
        return a->cost < b->cost;
    return a->strength != b->strength ? a->strength > b->strength : a->members[0] < b->members[0];
}

bool candidates_pick_linked(const struct inventory *inventory,
                            const struct card_candidate *candidates, size_t count, size_t wanted,
                            bool one_numa_node, card_number *chosen)
{
    assert(wanted > 0);
    const struct card *cards = inventory->cards.items;
    bool is_seen[MAX_CARDS_PER_NODE] = {0};
    struct group best = {0};
    for (size_t first = 0; first < count; first++) {
        if (is_seen[first])
            continue;
        struct group group = {0};
        int32_t numa = cards[candidates[first].number].numa;
        for (size_t i = first; i < count; i++) {
            if (!one_numa_node || cards[candidates[i].number].numa == numa) {
                group.members[group.count++] = &candidates[i];
                is_seen[i] = true;
            }
        }
        if (group.count < wanted)
            continue;
        narrow(inventory->links, &group, wanted);
        if (best.count == 0 || is_better(&group, &best))
            best = group;
    }
    for (size_t i = 0; i < best.count; i++)
        chosen[i] = best.members[i]->number;
    return best.count > 0;
}
