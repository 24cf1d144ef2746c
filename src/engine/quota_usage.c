#include "engine/quota_usage.h"

/* Of the node at one position, when it had that stamp. */
struct host_usage {
    uint64_t stamp;
    struct gpu_amounts held;
};

struct usage_memo {
    struct memo memo;
    VEC(struct host_usage) counts;
    struct gpu_amounts total; /* of those */
    uint64_t stamp;           /* the cluster's, when they were last brought up to date */
};

static void usage_memo_release(struct memo *memo)
{
    VEC_FREE(((struct usage_memo *)memo)->counts);
}

/* Goes by the quota's identity alone, and so counts every vendor, whichever it caps. */
static struct gpu_amounts count_host(const struct quota *quota, const struct host *host)
{
    struct gpu_amounts sum = {0};
    FOR_EACH (resident, host->residents) {
        const struct pod *pod = resident->pod;
        if (pod->meta.ns != quota->meta.ns || pod->shape->gpus.asks.count == 0 ||
            !scopes_match(quota->scopes, pod->traits))
            continue;
        struct gpu_amounts held = charge_of(pod, host, resident_allocation(resident));
        gpu_amounts_add(&sum, &held);
    }
    return sum;
}

static void add_unknown_nodes(const struct cluster *cluster, struct quota_usage *usage)
{
    if (cluster->hosts.count == cluster->nodes.count)
        return;
    MAP_FOR_EACH (const struct host, host, &cluster->hosts) {
        if (host->node)
            continue;
        struct gpu_amounts held = count_host(usage->quota, host);
        gpu_amounts_add(&usage->total, &held);
    }
}

static struct gpu_amounts without(struct gpu_amounts whole, const struct gpu_amounts *part)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        for (enum gpu_measure measure = 0; measure < MEASURE_COUNT; measure++)
            whole.of[vendor][measure] -= part->of[vendor][measure];
    return whole;
}

struct quota_usage quota_usage_count(const struct query *query, const struct quota *quota)
{
    const struct cluster *cluster = query->cluster;
    const char *key = arena_printf(query->arena, "quota %s", quota->identity->text);
    struct usage_memo *memo =
        memos_get(query->memos, key, sizeof(*memo),
                  cluster->nodes.count * sizeof(struct host_usage), usage_memo_release);
    if (memo->stamp < cluster->layout_stamp) {
        memo->counts.count = memo->stamp = 0;
        memo->total = (struct gpu_amounts){0};
        while (memo->counts.count < cluster->nodes.count)
            VEC_PUSH(memo->counts, (struct host_usage){0});
    }
    FOR_EACH_CHANGED (host, cluster, memo->stamp) {
        struct host_usage *count = &memo->counts.items[host->position];
        memo->total = without(memo->total, &count->held);
        *count = (struct host_usage){host->stamp, count_host(quota, host)};
        gpu_amounts_add(&memo->total, &count->held);
    }
    memo->stamp = cluster->last_stamp;

    struct quota_usage usage = {quota, .total = memo->total, .counts = memo->counts.items};
    add_unknown_nodes(cluster, &usage);
    return usage;
}

struct gpu_amounts quota_usage_elsewhere(const struct quota_usage *usage, const struct host *host)
{
    return without(usage->total, &usage->counts[host->position].held);
}

struct gpu_amounts quota_usage_now(const struct quota_usage *usage, const struct host *host)
{
    if (usage->counts[host->position].stamp == host->stamp)
        return usage->total;
    struct gpu_amounts sum = quota_usage_elsewhere(usage, host);
    struct gpu_amounts here = count_host(usage->quota, host);
    gpu_amounts_add(&sum, &here);
    return sum;
}
