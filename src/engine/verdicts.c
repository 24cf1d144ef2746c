#include "engine/verdicts.h"

#include <inttypes.h>

#include "engine/filter.h"
#include "engine/packing.h"

struct shape_memo {
    struct memo memo;
    struct verdicts verdicts;
    uint64_t stamp; /* the cluster's, when they were last brought up to date */
    uint64_t packing_epoch;
};

static void release(struct memo *memo)
{
    struct verdicts *verdicts = &((struct shape_memo *)memo)->verdicts;
    free(verdicts->by_shape);
    free(verdicts->packing);
}

/* A pass over thousands of nodes mostly waits for memory. Each step needs the one before it. */
static void fetch_ahead(const struct cluster *cluster, size_t position)
{
    enum {
        STEP = 2,
        LINE_BYTES = 64
    };
    if (position + 3 * (size_t)STEP >= cluster->nodes.count)
        return;
    struct host *const *hosts = cluster->nodes.items + position;
    for (size_t at = 0; at < offsetof(struct host, sieve); at += LINE_BYTES)
        __builtin_prefetch((const char *)hosts[3 * (size_t)STEP] + at);
    for (size_t at = 0; at < sizeof(struct node); at += LINE_BYTES)
        __builtin_prefetch((const char *)hosts[2 * (size_t)STEP]->node + at);
    const struct host *host = hosts[STEP];
    for (size_t i = 0; i < host->ledger.loads.count; i++) {
        __builtin_prefetch(&host->node->inventory.cards.items[i]);
        __builtin_prefetch(&host->ledger.loads.items[i]);
    }
}

static void judge(const struct query *query, struct verdicts verdicts, const struct host *host)
{
    struct judgement judgement = {0};
    filters_check(query, 0, query->by_shape_count, host, &judgement);
    verdicts.by_shape[host->position] = judgement.verdict;
    verdicts.packing[host->position] =
        judgement.verdict.reasons ? PACKING_UNFIT : packing_score(query, host);
}

/* New prices change no verdict. */
static void score_again(const struct query *query, struct verdicts verdicts, uint64_t stamp)
{
    for (size_t i = 0; i < query->cluster->nodes.count; i++) {
        const struct host *host = query->cluster->nodes.items[i];
        fetch_ahead(query->cluster, i);
        if (verdicts.packing[i] != PACKING_UNFIT && host->stamp <= stamp)
            verdicts.packing[i] = packing_score(query, host);
    }
}

struct verdicts verdicts_of(const struct query *query)
{
    const struct cluster *cluster = query->cluster;
    size_t nodes = cluster->nodes.count;
    const char *key = arena_printf(query->arena, "shape %" PRIu64, query->shape->serial);
    struct shape_memo *memo =
        memos_get(query->memos, key, sizeof(*memo),
                  nodes * (sizeof(struct verdict) + sizeof(int64_t)), release);
    struct verdicts *verdicts = &memo->verdicts;

    if (memo->stamp < cluster->layout_stamp) {
        verdicts->by_shape = xrealloc(verdicts->by_shape, nodes + 1, sizeof(*verdicts->by_shape));
        verdicts->packing = xrealloc(verdicts->packing, nodes + 1, sizeof(*verdicts->packing));
        for (size_t i = 0; i < nodes; i++) {
            fetch_ahead(cluster, i);
            judge(query, *verdicts, cluster->nodes.items[i]);
        }
    } else {
        if (memo->packing_epoch != packing_epoch(query))
            score_again(query, *verdicts, memo->stamp);
        FOR_EACH_CHANGED (host, cluster, memo->stamp)
            judge(query, *verdicts, host);
    }
    memo->stamp = cluster->last_stamp;
    memo->packing_epoch = packing_epoch(query);
    return *verdicts;
}

struct verdict verdict_on(const struct query *query, struct verdicts verdicts, size_t position)
{
    struct judgement judgement = {.verdict = verdicts.by_shape[position]};
    if (!judgement.verdict.reasons && query->by_shape_count < query->filter_count)
        filters_check(query, query->by_shape_count, query->filter_count,
                      query->cluster->nodes.items[position], &judgement);
    return judgement.verdict;
}

size_t verdicts_skip_alike(struct verdicts verdicts, size_t first, size_t nodes)
{
    const struct verdict *a = verdicts.by_shape + first, *b = a + 1;
    while (a->reasons && b < verdicts.by_shape + nodes && b->reasons == a->reasons &&
           b->lacking == a->lacking && b->vendor == a->vendor && b->hopeless == a->hopeless)
        b++;
    return (size_t)(b - verdicts.by_shape);
}
