#include "engine/census.h"

struct census_domain {
    int64_t pods;
    int32_t hosts, counted_hosts;
    char name[];
};

/* What the node at one position added when it had that stamp. */
struct contribution {
    uint64_t stamp;
    struct census_domain *domain;
    int32_t pods;
};

struct census {
    struct memo memo;
    VEC(struct contribution) contributions;
    struct map domains;
    int64_t total;
    bool lowest_known;
    int64_t lowest, counted_domains;
};

struct probe {
    struct probe *next;
    struct census *census;
    symbol topology_key;
    census_counter *counter;
    const void *subject;
};

static void census_release(struct memo *memo)
{
    struct census *census = (struct census *)memo;
    MAP_FOR_EACH (struct census_domain, domain, &census->domains)
        free(domain);
    map_free(&census->domains);
    VEC_FREE(census->contributions);
}

static struct census_domain *open_domain(struct census *census, const char *name)
{
    struct census_domain *domain = map_get(&census->domains, name);
    if (!domain) {
        size_t size = strlen(name) + 1;
        domain = xcalloc(1, sizeof(*domain) + size);
        memcpy(domain->name, name, size);
        map_put(&census->domains, domain->name, domain);
    }
    return domain;
}

static void apply(struct census *census, struct contribution contribution, int sign)
{
    struct census_domain *domain = contribution.domain;
    if (!domain)
        return;

    census->lowest_known = false;
    if (contribution.pods != CENSUS_LEFT_OUT) {
        domain->counted_hosts += sign;
        domain->pods += (int64_t)sign * contribution.pods;
        census->total += (int64_t)sign * contribution.pods;
    }
    domain->hosts += sign;
    if (domain->hosts == 0)
        free(map_remove(&census->domains, domain->name));
}

static void recount(const struct query *query, const struct probe *probe, const struct host *host)
{
    struct census *census = probe->census;
    struct contribution *known = &census->contributions.items[host->position];
    if (known->stamp == host->stamp)
        return;

    struct contribution fresh = {.stamp = host->stamp};
    const struct label *label = labels_find(host->node->meta.labels, probe->topology_key);
    if (label || !probe->topology_key) {
        fresh.domain = open_domain(census, symbol_text(label ? label->value : NULL));
        fresh.pods = probe->counter(query, probe->subject, host);
    }
    apply(census, fresh, 1);
    apply(census, *known, -1);
    *known = fresh;
}

const struct probe *probe_open(struct query *query, const char *key, symbol topology_key,
                               census_counter *counter, const void *subject)
{
    enum {
        BYTES_PER_NODE = 128
    }; /* with a domain of its own */
    size_t nodes = query->cluster->nodes.count;
    const char *full_key =
        arena_printf(query->arena, "census %s %s", symbol_text(topology_key), key);
    struct census *census =
        memos_get(query->memos, full_key, sizeof(*census), nodes * BYTES_PER_NODE, census_release);

    while (census->contributions.count > nodes)
        apply(census, VEC_POP(census->contributions), -1);
    while (census->contributions.count < nodes)
        VEC_PUSH(census->contributions, (struct contribution){0});

    struct probe *probe = ARENA_NEW(query->arena, struct probe);
    *probe = (struct probe){query->probes, census, topology_key, counter, subject};
    query->probes = probe;
    FOR_EACH (host, query->cluster->nodes)
        recount(query, probe, *host);
    return probe;
}

void probes_refresh(const struct query *query, const struct host *host)
{
    for (const struct probe *probe = query->probes; probe; probe = probe->next)
        recount(query, probe, host);
}

int64_t probe_count(const struct probe *probe, const struct host *host)
{
    const struct census_domain *domain = probe->census->contributions.items[host->position].domain;
    return domain ? domain->pods : CENSUS_LEFT_OUT;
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
        MAP_FOR_EACH (const struct census_domain, domain, &census->domains) {
            if (domain->counted_hosts > 0) {
                census->lowest = LESSER(census->lowest, domain->pods);
                census->counted_domains++;
            }
        }
        census->lowest_known = true;
    }
    return census->counted_domains < min_domains ? 0 : census->lowest;
}
