#include "engine/census.h"

enum {
    NO_DOMAIN = -1
};

/* Numbers the values of one topology key, in the same way for as long as the layout stays. */
struct atlas {
    struct memo memo;
    uint64_t layout_stamp;
    int32_t *domains; /* by the position of the node */
    size_t domain_count;
    bool covers_all;
};

struct headcount {
    int32_t pods, counted_hosts;
};

struct census {
    struct memo memo;
    uint64_t stamp;   /* the cluster's, when it was last brought up to date */
    int32_t *by_node; /* what the counter said */
    struct headcount *by_domain;
    int64_t total;
    bool lowest_known;
    int64_t lowest, counted_domains;
};

struct probe {
    struct probe *next;
    struct census *census;
    const struct atlas *atlas;
    census_counter *counter;
    const void *subject;
};

static void atlas_release(struct memo *memo)
{
    free(((struct atlas *)memo)->domains);
}

static void census_release(struct memo *memo)
{
    free(((struct census *)memo)->by_node);
    free(((struct census *)memo)->by_domain);
}

static void draw_atlas(struct atlas *atlas, const struct cluster *cluster, symbol topology_key)
{
    atlas->domains = xrealloc(atlas->domains, cluster->nodes.count + 1, sizeof(*atlas->domains));
    atlas->covers_all = true;

    SCOPED(map_free) struct map first_by_value = {0};
    FOR_EACH (host, cluster->nodes) {
        int32_t *domain = &atlas->domains[(*host)->position];
        const struct label *label = labels_find((*host)->node->meta.labels, topology_key);
        if (!label && topology_key) {
            *domain = NO_DOMAIN;
            atlas->covers_all = false;
            continue;
        }
        const char *value = symbol_text(label ? label->value : NULL);
        const int32_t *first = map_get(&first_by_value, value);
        *domain = first ? *first : (int32_t)first_by_value.count;
        if (!first)
            map_put(&first_by_value, value, domain);
    }
    atlas->domain_count = first_by_value.count;
    atlas->layout_stamp = cluster->layout_stamp;
}

static const struct atlas *atlas_of(const struct query *query, symbol topology_key)
{
    const struct cluster *cluster = query->cluster;
    const char *key = arena_printf(query->arena, "atlas %s", symbol_text(topology_key));
    struct atlas *atlas = memos_get(query->memos, key, sizeof(*atlas),
                                    cluster->nodes.count * sizeof(*atlas->domains), atlas_release);
    if (!atlas->domains || atlas->layout_stamp != cluster->layout_stamp)
        draw_atlas(atlas, cluster, topology_key);
    return atlas;
}

static void apply(struct census *census, struct headcount *domain, int32_t pods, int sign)
{
    if (pods == CENSUS_LEFT_OUT)
        return;
    domain->counted_hosts += sign;
    domain->pods += sign * pods;
    census->total += (int64_t)sign * pods;
    census->lowest_known = false;
}

static void recount(const struct query *query, const struct probe *probe, const struct host *host)
{
    struct census *census = probe->census;
    int32_t domain = probe->atlas->domains[host->position];
    if (domain == NO_DOMAIN)
        return;

    int32_t *known = &census->by_node[host->position];
    int32_t pods = probe->counter(query, probe->subject, host);
    if (pods == *known)
        return;
    apply(census, &census->by_domain[domain], *known, -1);
    apply(census, &census->by_domain[domain], pods, 1);
    *known = pods;
}

static void count_all(const struct query *query, const struct probe *probe)
{
    struct census *census = probe->census;
    census_release(&census->memo);
    *census = (struct census){
        census->memo,
        .by_node = xcalloc(query->cluster->nodes.count + 1, sizeof(*census->by_node)),
        .by_domain = xcalloc(probe->atlas->domain_count + 1, sizeof(*census->by_domain)),
    };
    FOR_EACH (host, query->cluster->nodes) {
        census->by_node[(*host)->position] = CENSUS_LEFT_OUT;
        recount(query, probe, *host);
    }
}

const struct probe *probe_open(struct query *query, const char *key, symbol topology_key,
                               census_counter *counter, const void *subject)
{
    const struct cluster *cluster = query->cluster;
    const struct atlas *atlas = atlas_of(query, topology_key);
    const char *full_key =
        arena_printf(query->arena, "census %s %s", symbol_text(topology_key), key);
    size_t weight =
        cluster->nodes.count * sizeof(int32_t) + atlas->domain_count * sizeof(struct headcount);
    struct census *census =
        memos_get(query->memos, full_key, sizeof(*census), weight, census_release);

    struct probe *probe = ARENA_NEW(query->arena, struct probe);
    *probe = (struct probe){query->probes, census, atlas, counter, subject};
    query->probes = probe;
    if (!census->by_node || census->stamp < cluster->layout_stamp)
        count_all(query, probe);
    else
        FOR_EACH_CHANGED (host, cluster, census->stamp)
            recount(query, probe, host);
    census->stamp = cluster->last_stamp;
    return probe;
}

void probes_refresh(const struct query *query, const struct host *host)
{
    for (const struct probe *probe = query->probes; probe; probe = probe->next)
        recount(query, probe, host);
}

int64_t probe_count(const struct probe *probe, const struct host *host)
{
    int32_t domain = probe->atlas->domains[host->position];
    return domain == NO_DOMAIN ? CENSUS_LEFT_OUT : probe->census->by_domain[domain].pods;
}

bool probe_covers_all(const struct probe *probe)
{
    return probe->atlas->covers_all;
}

int64_t probe_total(const struct probe *probe)
{
    return probe->census->total;
}

int64_t probe_lowest(const struct probe *probe, int32_t min_domains)
{
    struct census *census = probe->census;
    if (!census->lowest_known) {
        census->lowest = INT32_MAX;
        census->counted_domains = 0;
        for (size_t i = 0; i < probe->atlas->domain_count; i++) {
            if (census->by_domain[i].counted_hosts > 0) {
                census->lowest = LESSER(census->lowest, census->by_domain[i].pods);
                census->counted_domains++;
            }
        }
        census->lowest_known = true;
    }
    return census->counted_domains < min_domains ? 0 : census->lowest;
}
