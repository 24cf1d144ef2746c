#include "model/gpu/group.h"

enum {
    EXACT_BUDGET = 1 << 19 /* in scores read */
};

struct member {
    bool is_in;
    int64_t to_group, to_all; /* sums of scores */
};

struct search {
    struct links links;
    struct group_option *options; /* these hold the best group so far */
    struct member *members;       /* and these the one that is being tried */
    size_t count;
    int64_t strength, best_strength;
};

static int score(const struct search *search, size_t a, size_t b)
{
    return links_score(search->links, search->options[a].card, search->options[b].card);
}

static void toggle(struct search *search, size_t position)
{
    struct member *member = &search->members[position];
    member->is_in = !member->is_in;
    int64_t sign = member->is_in ? 1 : -1;
    search->strength += sign * member->to_group;
    for (size_t i = 0; i < search->count; i++)
        search->members[i].to_group += sign * score(search, position, i);
}

static bool beats_best(const struct search *search)
{
    if (search->strength != search->best_strength)
        return search->strength > search->best_strength;
    for (size_t i = 0; i < search->count; i++)
        if (search->members[i].is_in != search->options[i].is_taken)
            return search->members[i].is_in;
    return false;
}

static void keep_if_best(struct search *search)
{
    if (!beats_best(search))
        return;
    search->best_strength = search->strength;
    for (size_t i = 0; i < search->count; i++)
        search->options[i].is_taken = search->members[i].is_in;
}

/* `open` counts the options from `first` on that are not required. */
static void try_all(struct search *search, size_t first, size_t open, size_t missing)
{
    if (missing == 0) {
        keep_if_best(search);
        return;
    }
    for (size_t i = first; open >= missing; i++) {
        if (search->options[i].is_required)
            continue;
        toggle(search, i);
        try_all(search, i + 1, --open, missing - 1);
        toggle(search, i);
    }
}

/* try_all adds a member (open + 1 choose missing) times. */
static bool can_try_all(size_t count, size_t open, size_t missing)
{
    size_t steps = 1;
    for (size_t i = 0; i < LESSER(missing, open + 1 - missing); i++) {
        steps = steps * (open + 1 - i) / (i + 1);
        if (steps * count > EXACT_BUDGET)
            return false;
    }
    return true;
}

/* Among equals the earliest or, if `is_bold`, the one that leads to most. */
static size_t find_closest(const struct search *search, bool is_bold)
{
    const struct member *best = NULL;
    for (const struct member *each = search->members; each < search->members + search->count;
         each++)
        if (!each->is_in &&
            (!best || each->to_group > best->to_group ||
             (is_bold && each->to_group == best->to_group && each->to_all > best->to_all)))
            best = each;
    assert(best);
    return (size_t)(best - search->members);
}

static void grow(struct search *search, size_t seed, size_t missing, bool is_bold)
{
    toggle(search, seed);
    while (--missing > 0)
        toggle(search, find_closest(search, is_bold));
    keep_if_best(search);
    for (size_t i = 0; i < search->count; i++)
        if (search->members[i].is_in && !search->options[i].is_required)
            toggle(search, i);
}

/* As two partitions of one card are. */
static bool are_twins(const struct search *search, size_t a, size_t b)
{
    for (size_t i = 0; i < search->count; i++)
        if (i != a && i != b && score(search, a, i) != score(search, b, i))
            return false;
    return true;
}

static bool is_new_seed(const struct search *search, size_t seed)
{
    for (size_t i = 0; i < seed; i++)
        if (!search->options[i].is_required && are_twins(search, i, seed))
            return false;
    return !search->options[seed].is_required;
}

static void try_greedily(struct search *search, size_t missing)
{
    for (size_t a = 0; a < search->count; a++)
        for (size_t b = 0; b < search->count; b++)
            search->members[a].to_all += score(search, a, b);
    for (size_t seed = 0; seed < search->count; seed++) {
        if (!is_new_seed(search, seed))
            continue;
        grow(search, seed, missing, false);
        grow(search, seed, missing, true);
    }
}

int64_t group_choose(struct links links, struct group_option *options, size_t count, size_t wanted)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct search search = {links, options, arena_alloc(&arena, count, sizeof(struct member)),
                            count, .best_strength = -1};
    size_t required = 0;
    for (size_t i = 0; i < count; i++) {
        if (options[i].is_required) {
            toggle(&search, i);
            required++;
        }
    }

    size_t open = count - required, missing = LESSER(wanted - LESSER(required, wanted), open);
    if (can_try_all(count, open, missing))
        try_all(&search, 0, open, missing);
    else
        try_greedily(&search, missing);
    return search.best_strength;
}
