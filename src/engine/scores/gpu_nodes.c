/* A pod that wants no GPU keeps off GPU nodes, whose CPU and memory the cards need. */
#include "engine/score.h"

static const void *prepare(struct query *query)
{
    const struct cluster *cluster = query->cluster;
    bool is_mixed = cluster->gpu_nodes > 0 && cluster->gpu_nodes < cluster->nodes.count;
    return is_mixed && !query->shape->wants_gpus ? query : NULL;
}

static int64_t rate(const struct query *query, const void *prepared, const struct host *host)
{
    (void)query, (void)prepared;
    return !node_has_gpus(host->node);
}

const struct score SCORE_GPU_NODES = {prepare, rate, TIER_GPU_NODES, .weight = 1,
                                      .ceiling = score_ceiling_one};
