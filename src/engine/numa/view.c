#include "engine/numa/view.h"

#include "engine/numa/roll.h"

struct kept_view {
    uint64_t stamp;
    int64_t made_ms;
    bool has_evictions;
    struct zone_view *view;
};

struct zone_views {
    struct memo memo;
    VEC(struct kept_view) by_position;
};

static void view_free(struct zone_view *view)
{
    if (!view)
        return;
    VEC_FREE(view->uncounted);
    rivals_free(&view->rivals);
    free(view);
}

struct zone_stock zone_stock_when_empty(const struct numa_topology *topology)
{
    struct zone_stock stock = {0};
    for (size_t i = 0; i < topology->resources.count; i++)
        memcpy(stock.free[i], topology->resources.items[i].allocatable, sizeof(stock.free[i]));
    return stock;
}

/* That of its cards, if all that the pod holds was aligned with them; or the number of zones. */
static size_t zone_of_pod(const struct numa_topology *topology, const struct host *host,
                          const struct pod *pod)
{
    AUTO_VEC struct zone_needs needs = needs_of(topology, pod->shape);
    size_t unknown = topology->zones.count, zone = 0;
    int32_t numa = -1;
    if (needs.count != 1 || needs.items->width != 1 || !topology_is_strict(topology))
        return unknown;
    FOR_EACH (grant, pod->allocation) {
        const struct card *card = inventory_find(&host->node->inventory, grant->uuid);
        if (!card || (grant != pod->allocation.items && card->numa != numa))
            return unknown;
        numa = card->numa;
    }
    while (zone < unknown && topology->zones.items[zone] != numa)
        zone++;
    return zone;
}

/* What the evicted have of that which is shown as in use. Where the topology may not show it, that
 * is only what no other pod explains. */
static struct amounts find_freed(const struct roll *roll)
{
    struct amounts freed = {0}, evicted = {0}, explained = {0};
    FOR_EACH (entry, roll->entries) {
        if (!entry->resident.hold)
            amounts_add(entry->is_evicted ? &evicted : &explained, &entry->total.peak, 1);
        if (entry->is_evicted && entry->is_counted)
            amounts_add(&freed, &entry->total.lasting, 1);
    }
    struct amounts surplus = amounts_beyond(&roll->in_use, &explained);
    for (size_t i = 0; i < MAX_ZONE_RESOURCES; i++)
        freed.of[i] = GREATER(freed.of[i], LESSER(evicted.of[i], surplus.of[i]));
    return freed;
}

/* A zone keeps at most what the other pods hold in all. Cards can tell more. */
static void credit_evictions(struct zone_view *view, const struct host *host,
                             const struct roll *roll)
{
    const struct numa_topology *topology = view->topology;
    struct amounts freed = find_freed(roll), freed_in[MAX_ZONES + 1] = {0};
    FOR_EACH (entry, roll->entries) {
        if (!entry->is_evicted || !entry->is_counted)
            continue;
        amounts_add(&freed_in[zone_of_pod(topology, host, entry->resident.pod)],
                    &entry->total.lasting, 1);
    }

    struct amounts kept = amounts_beyond(&roll->in_use, &freed);
    for (size_t i = 0; i < topology->resources.count; i++) {
        const struct zone_resource *listed = &topology->resources.items[i];
        for (size_t zone = 0; zone < topology->zones.count; zone++) {
            int64_t room = GREATER(listed->available[zone] + freed_in[zone].of[i],
                                   listed->allocatable[zone] - kept.of[i]);
            view->stock.free[i][zone] = LESSER(room, listed->allocatable[zone]);
        }
    }
}

/* Exporters miss what init containers keep, and may list a pod before it has anything. Short of
 * that, a matching fingerprint is believed. */
static struct amounts find_unplaced(const struct roll *roll)
{
    struct amounts held = {0}, shown = {0}, freed = find_freed(roll);
    FOR_EACH (entry, roll->entries) {
        if (!entry->is_counted || entry->is_evicted)
            continue;
        amounts_add(&held, &entry->total.peak, 1);
        if (roll->is_proven && !resident_awaits_admission(&entry->resident))
            amounts_add(&shown, &entry->total.lasting, 1);
    }
    struct amounts in_use = amounts_beyond(&roll->in_use, &freed);
    for (size_t i = 0; i < MAX_ZONE_RESOURCES; i++)
        shown.of[i] = GREATER(shown.of[i], in_use.of[i]);
    return amounts_beyond(&held, &shown);
}

/* Which zones a group is made of is not reported, so one pod that spans any joins them all. */
static void find_memory_groups(struct zone_view *view, const struct host *host)
{
    const struct numa_topology *topology = view->topology;
    zone_set all = (1U << topology->zones.count) - 1;
    for (size_t i = 0; i < topology->resources.count; i++) {
        const struct zone_resource *listed = &topology->resources.items[i];
        for (size_t zone = 0; listed->is_memory && zone < topology->zones.count; zone++)
            if (view->stock.free[i][zone] < listed->allocatable[zone] || view->rivals.total.of[i])
                view->stock.lone |= 1U << zone;
    }
    for (size_t i = 0; view->stock.lone && i < host->residents.count; i++) {
        AUTO_VEC struct zone_needs needs = needs_of(topology, host->residents.items[i].pod->shape);
        FOR_EACH (need, needs)
            if (need->width > 1 && zones_to_hold_memory(topology, &need->amounts) > 1)
                view->stock.joined = all;
    }
    view->stock.lone &= ~view->stock.joined;
}

static void forecast(struct zone_view *view)
{
    view->forecast = view->stock;
    FOR_EACH (resident, view->uncounted) {
        AUTO_VEC struct zone_needs needs = needs_of(view->topology, resident->pod->shape);
        admission_is_certain(&(struct admission){view->topology, &needs, &view->forecast,
                                                 .ret_stock = &view->forecast});
    }
}

static struct zone_view *view_new(const struct query *query, const struct host *host)
{
    const struct numa_topology *topology =
        cluster_get(query->cluster, KIND_TOPOLOGY, host->name->text);
    if (!topology || topology->policy == ALIGN_NONE)
        return NULL;

    SCOPED(roll_free) struct roll roll = roll_call(query->cluster, host, topology, query->now_ms);
    struct zone_view *view = NEW(struct zone_view);
    view->topology = topology;
    view->changes_ms = roll.changes_ms;
    view->unplaced = find_unplaced(&roll);
    FOR_EACH (entry, roll.entries) {
        if (entry->is_counted || entry->is_evicted || amounts_are_zero(&entry->total.peak))
            continue;
        VEC_PUSH(view->uncounted, entry->resident);
        rivals_add(&view->rivals, topology, entry->resident.pod->shape);
        view->expects_news |= roll_is_recent(entry, query->now_ms);
    }
    credit_evictions(view, host, &roll);
    find_memory_groups(view, host);
    forecast(view);
    return view;
}

static void views_release(struct memo *memo)
{
    struct zone_views *views = (struct zone_views *)memo;
    FOR_EACH (kept, views->by_position)
        view_free(kept->view);
    VEC_FREE(views->by_position);
}

/* The views weigh nothing in the budget: there is one for each topology at most, and a large
 * cluster's would push out all other memos. */
struct zone_views *zone_views_of(const struct query *query)
{
    struct zone_views *views = memos_get(query->memos, "zones", sizeof(*views), 0, views_release);
    while (views->by_position.count < query->cluster->nodes.count)
        VEC_PUSH(views->by_position, (struct kept_view){0});
    return views;
}

static bool has_aged(const struct kept_view *kept, int64_t now_ms)
{
    return kept->view &&
           (now_ms < kept->made_ms || (kept->view->changes_ms && now_ms >= kept->view->changes_ms));
}

struct zone_view *zone_view_of(struct zone_views *views, const struct query *query,
                               const struct host *host)
{
    struct kept_view *kept = &views->by_position.items[host->position];
    if (kept->stamp != host->stamp || kept->has_evictions || has_aged(kept, query->now_ms)) {
        view_free(kept->view);
        *kept = (struct kept_view){host->stamp, query->now_ms,
                                   index_get(&query->cluster->evicted, host->name->text) != NULL,
                                   view_new(query, host)};
    }
    return kept->view;
}
