#include "engine/score.h"

static const struct score *const SCORES[] = {
    &SCORE_SOFT_TAINTS, &SCORE_NODE_PREFERENCES, &SCORE_POD_PREFERENCES,  &SCORE_SOFT_SPREAD,
    &SCORE_GPU_NODES,   &SCORE_REPLICAS_BY_NODE, &SCORE_REPLICAS_BY_ZONE, &SCORE_ALIGNMENT,
};

/* What one tier makes of a node: the rating of its only score, or the points of several. */
struct ranking {
    const struct score *score;
    const void *prepared;
    int64_t *points; /* by position */
    int64_t ceiling;
};

struct contender {
    const struct host *host;
    int64_t packing, by_tier[TIER_COUNT];
    bool is_at_ceiling; /* so only packing can beat it */
};

int64_t score_ceiling_zero(const void *prepared)
{
    (void)prepared;
    return 0;
}

int64_t score_ceiling_one(const void *prepared)
{
    (void)prepared;
    return 1;
}

static void add_points(const struct query *query, struct ranking part, const bool *fits,
                       int64_t *points)
{
    enum {
        SCALE = 1000000
    };
    size_t nodes = query->cluster->nodes.count;
    AUTO_FREE int64_t *ratings = xcalloc(nodes + 1, sizeof(*ratings));
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (size_t i = 0; i < nodes; i++) {
        const struct host *host = query->cluster->nodes.items[i];
        ratings[i] = fits[i] ? part.score->rate(query, part.prepared, host) : SCORE_WORST;
        highest = GREATER(highest, ratings[i]);
        if (ratings[i] != SCORE_WORST)
            lowest = LESSER(lowest, ratings[i]);
    }
    for (size_t i = 0; i < nodes; i++) {
        if (ratings[i] == SCORE_WORST)
            continue;
        int64_t scaled =
            highest > lowest ? (ratings[i] - lowest) * SCALE / (highest - lowest) : SCALE;
        points[i] += (scaled + 1) * part.score->weight;
    }
}

static struct ranking blend(struct query *query, struct verdicts verdicts,
                            const struct ranking *parts, size_t count)
{
    size_t nodes = query->cluster->nodes.count;
    bool *fits = arena_alloc(query->arena, nodes, sizeof(*fits));
    for (size_t i = 0; i < nodes; i++)
        fits[i] = !verdict_on(query, verdicts, i).reasons;

    struct ranking sum = {.points = arena_alloc(query->arena, nodes, sizeof(*sum.points))};
    for (size_t i = 0; i < count; i++)
        add_points(query, parts[i], fits, sum.points);
    for (size_t i = 0; i < nodes; i++)
        sum.ceiling = GREATER(sum.ceiling, sum.points[i]);
    return sum;
}

/* Returns how many tiers have something to say of this pod. */
static size_t prepare_tiers(struct query *query, struct verdicts verdicts, struct ranking *tiers)
{
    size_t count = 0;
    for (enum score_tier tier = 0; tier < TIER_COUNT; tier++) {
        struct ranking parts[COUNT_OF(SCORES)];
        size_t found = 0;
        for (size_t i = 0; i < COUNT_OF(SCORES); i++) {
            const struct score *score = SCORES[i];
            const void *prepared = score->tier == tier ? score->prepare(query) : NULL;
            if (prepared)
                parts[found++] = (struct ranking){
                    score, prepared,
                    .ceiling = score->ceiling ? score->ceiling(prepared) : INT64_MAX};
        }
        if (found > 0)
            tiers[count++] = found == 1 ? parts[0] : blend(query, verdicts, parts, found);
    }
    return count;
}

/* Fills in the node's ratings, unless it turns out to be no better than `best`. */
static bool outranks(const struct query *query, const struct ranking *tiers, size_t count,
                     struct contender *node, const struct contender *best)
{
    bool is_ahead = !best->host;
    node->is_at_ceiling = true;
    for (size_t i = 0; i < count; i++) {
        int64_t rating = tiers[i].points
                             ? tiers[i].points[node->host->position]
                             : tiers[i].score->rate(query, tiers[i].prepared, node->host);
        if (!is_ahead && rating < best->by_tier[i])
            return false;
        assert(rating <= tiers[i].ceiling);
        is_ahead = is_ahead || rating > best->by_tier[i];
        node->by_tier[i] = rating;
        node->is_at_ceiling &= rating == tiers[i].ceiling;
    }
    return is_ahead || node->packing > best->packing;
}

static size_t next_above(const int64_t *packing, size_t from, size_t end, int64_t least)
{
    while (from < end && packing[from] <= least)
        from++;
    return from;
}

/* Every node is considered, but the costly filters run only on one that would take the lead. */
const struct host *scores_choose(struct query *query, struct verdicts verdicts)
{
    size_t nodes = query->cluster->nodes.count;
    int64_t to_beat = PACKING_UNFIT;
    size_t i = next_above(verdicts.packing, 0, nodes, to_beat);
    if (i == nodes)
        return NULL;

    struct ranking tiers[TIER_COUNT];
    size_t count = prepare_tiers(query, verdicts, tiers);
    struct contender best = {0};
    for (; i < nodes; i = next_above(verdicts.packing, i + 1, nodes, to_beat)) {
        struct contender node = {query->cluster->nodes.items[i], .packing = verdicts.packing[i]};
        if (!outranks(query, tiers, count, &node, &best) || verdict_on(query, verdicts, i).reasons)
            continue;
        best = node;
        to_beat = best.is_at_ceiling ? best.packing : PACKING_UNFIT;
    }
    return best.host;
}
