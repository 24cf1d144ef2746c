#include "explain/defragment/layout.h"

#include <inttypes.h>

#include "explain/defragment/floor.h"

enum {
    DEFAULT_BACKOFF_LIMIT = 6
};

static struct ration *ration_named(struct layout *layout, const char *name, int64_t allowed)
{
    struct ration *ration = map_get(&layout->rations, name);
    if (!ration) {
        ration = ARENA_NEW(&layout->arena, struct ration);
        *ration = (struct ration){name, allowed};
        map_put(&layout->rations, name, ration);
    }
    return ration;
}

/* Returns an anchor, or NULL. */
static const char *find_budget(struct layout *layout, struct occupant *occupant,
                               const struct index *allowances)
{
    const struct object *pod = &occupant->pod->meta;
    const char *only = layout->options.budgets_namespace;
    if (layout->inquiry->cluster->states[KIND_BUDGET] != STATE_READY ||
        (only && !symbol_is(pod->ns, only)))
        return "may have a disruption budget, and those could not be read";

    INDEX_FOR_EACH (const struct allowance, allowance, allowances, pod->ns->text) {
        if (!budget_covers(allowance->budget, pod))
            continue;
        if (occupant->rations[RATION_OF_BUDGET])
            return "has two disruption budgets, so the API server will not evict it";
        occupant->rations[RATION_OF_BUDGET] = ration_named(
            layout,
            arena_printf(&layout->arena, "PodDisruptionBudget %s", allowance->budget->meta.key),
            allowance->allowed);
    }
    return NULL;
}

/* The first rule that matches decides, and one on exit codes might. */
static bool ignores_disruptions(const struct record *job)
{
    const struct tree *rule = tree_first(record_at(job, "spec.podFailurePolicy.rules"));
    return tree_is_at(rule, "action", "Ignore") &&
           tree_find(tree_get(rule, "onPodConditions"), "type", "DisruptionTarget");
}

/* An evicted pod counts as a failure of its Job. */
static struct ration *find_job_ration(struct layout *layout, const struct pod *pod)
{
    const struct records *records = layout->inquiry->records;
    const struct record *job = records_get(records, records_of(records, &pod->meta)->owner);
    if (!job || job->kind != KIND_JOB || ignores_disruptions(job))
        return NULL;

    const struct tree *tree = record_tree(job);
    int64_t limit = LESSER(tree_int_at(tree, "spec.backoffLimit", DEFAULT_BACKOFF_LIMIT),
                           tree_int_at(tree, "spec.backoffLimitPerIndex", INT32_MAX));
    return ration_named(layout,
                        arena_printf(&layout->arena, "the backoffLimit of Job %s", job->key),
                        GREATER(limit, 0) - GREATER(tree_int_at(tree, "status.failed", 0), 0));
}

static const struct host *find_home(const struct layout *layout, const struct pod *pod)
{
    FOR_EACH (host, layout->inquiry->cluster->nodes)
        if (floor_is_zero(pod, *host))
            return *host;
    return NULL;
}

static struct breed *breed_of(struct layout *layout, const struct pod *pod)
{
    const char *key = arena_printf(&layout->arena, "%" PRIu64, pod->shape->serial);
    struct breed *breed = map_get(&layout->breeds, key);
    if (!breed) {
        breed = ARENA_NEW(&layout->arena, struct breed);
        *breed = (struct breed){pod, bulk_held(pod, layout->card_mib), find_home(layout, pod)};
        map_put(&layout->breeds, key, breed);
    }
    return breed;
}

/* As the host's own ledger counts them. */
static void find_cards(struct layout *layout, struct occupant *occupant)
{
    const struct pod *pod = occupant->pod;
    const struct inventory *inventory = &occupant->site->node->inventory;
    struct card_load loads[MAX_CARDS_PER_NODE];
    memset(loads, 0, inventory->cards.count * sizeof(*loads));
    ledger_charge(&(struct ledger){.loads = {loads, .count = inventory->cards.count}}, inventory,
                  &pod->shape->gpus, &pod->shape->resources, pod->allocation);

    occupant->cards.items =
        arena_alloc(&layout->arena, pod->allocation.count, sizeof(struct card_share));
    for (size_t i = 0; i < inventory->cards.count; i++)
        if (loads[i].holders > 0)
            occupant->cards.items[occupant->cards.count++] = (struct card_share){i, loads[i]};
}

static struct occupant occupant_of(struct layout *layout, struct site *site, const struct pod *pod,
                                   const struct index *allowances)
{
    struct occupant occupant = {pod, site,
                                anchor_of(layout->inquiry, pod, layout->options.accepted),
                                .breed = breed_of(layout, pod)};
    find_cards(layout, &occupant);
    if (!occupant.anchor)
        occupant.anchor = find_budget(layout, &occupant, allowances);
    if (occupant.anchor)
        return occupant;

    occupant.rations[RATION_OF_JOB] = find_job_ration(layout, pod);
    if (pod->claims.count > 0) /* its new claims must outlast the trials of the search */
        occupant_replacement(layout, &occupant);
    return occupant;
}

/* The least important first, then the smallest; and twins side by side. */
static int compare_occupants(const void *left, const void *right)
{
    const struct occupant *a = left, *b = right;
    int order = COMPARE(a->pod->priority, b->pod->priority);
    for (enum bulk_measure measure = 0; !order && measure < BULK_COUNT; measure++)
        order = COMPARE(a->breed->held.of[measure], b->breed->held.of[measure]);
    if (!order && a->cards.count > 0 && b->cards.count > 0)
        order = COMPARE(a->cards.items[0].card, b->cards.items[0].card);
    order = order ? order : COMPARE(a->cards.count, b->cards.count);
    return order ? order : strcmp(a->pod->meta.key, b->pod->meta.key);
}

static void open_site(struct layout *layout, const struct host *host,
                      const struct index *allowances)
{
    struct site *site = &layout->sites.items[host->position];
    *site = (struct site){host, .node = host->node};
    site->occupants.items =
        arena_alloc(&layout->arena, host->residents.count, sizeof(struct occupant));
    FOR_EACH (resident, host->residents)
        if (!resident->hold)
            site->occupants.items[site->occupants.count++] =
                occupant_of(layout, site, resident->pod, allowances);
    SORT(site->occupants, compare_occupants);
}

static void open_sites(struct layout *layout)
{
    const struct cluster *cluster = layout->inquiry->cluster;
    struct allowances allowances = allowances_of(&layout->arena, cluster, layout->options.evicted);
    SCOPED(index_free) struct index by_namespace = {0};
    FOR_EACH (allowance, allowances)
        index_add(&by_namespace, allowance->budget->meta.ns->text, allowance);

    SPAN_ALLOC(&layout->arena, layout->sites, cluster->nodes.count);
    FOR_EACH (host, cluster->nodes)
        open_site(layout, *host, &by_namespace);
}

/* Labels tell pods apart only where something selects by them. */
static const char *cohort_key(struct layout *layout, const struct pod *pod)
{
    const struct affinity *affinity = &pod->shape->affinity;
    const struct membership *membership = pod->membership;
    if (pod->volumes || pod->claims.count > 0 || pod->meta.fault.text ||
        pod->waiting->gates.count > 0 || pod->waiting->unsupported.gap)
        return pod->meta.key;

    SCOPED(buffer_free) struct buffer key = {0};
    buffer_printf(&key, "%" PRIu64 " %d %s %s %s %s %s %s", pod->shape->serial, pod->priority,
                  pod->meta.ns->text, symbol_text(membership->queue), symbol_text(membership->user),
                  symbol_text(membership->application), symbol_text(membership->gang),
                  symbol_text(membership->task));
    if (affinity->terms.count + affinity->spreads.count +
        layout->inquiry->cluster->terms.buckets.count)
        FOR_EACH (label, pod->meta.labels)
            buffer_printf(&key, " %s=%s", symbol_text(label->key), symbol_text(label->value));
    return arena_strdup(&layout->arena, key.bytes);
}

static void form_line(struct layout *layout, const struct pod_list *waiting)
{
    SCOPED(map_free) struct map cohorts = {0};
    SPAN_ALLOC(&layout->arena, layout->line, waiting->count);
    for (size_t i = 0; i < waiting->count; i++) {
        const char *key = cohort_key(layout, waiting->items[i]);
        struct cohort *cohort = map_get(&cohorts, key);
        if (!cohort) {
            cohort = ARENA_NEW(&layout->arena, struct cohort);
            cohort->key = key;
            map_put(&cohorts, key, cohort);
        }
        layout->line.items[i] = (struct waiter){waiting->items[i], .cohort = cohort};
    }
    layout->cohort_count = cohorts.count;
}

static void measure_free_room(struct layout *layout)
{
    layout->free = (struct bulk){0};
    FOR_EACH (site, layout->sites) {
        site->free = bulk_free_on(site->host, layout->card_mib);
        bulk_add(&layout->free, &site->free, 1);
    }
}

void layout_init(struct layout *layout, struct inquiry *inquiry, const struct pod_list *waiting,
                 struct defragment_options options)
{
    *layout = (struct layout){inquiry, options, .card_mib = bulk_card_mib(inquiry->cluster)};
    open_sites(layout);
    form_line(layout, waiting);
    measure_free_room(layout);
}

void layout_free(struct layout *layout)
{
    map_free(&layout->breeds);
    map_free(&layout->rations);
    arena_free(&layout->arena);
}

void layout_refresh(struct layout *layout, const struct sites *opened)
{
    measure_free_room(layout);
    MAP_FOR_EACH (struct breed, breed, &layout->breeds) {
        if (breed->home && !floor_is_zero(breed->sample, breed->home))
            breed->home = find_home(layout, breed->sample);
        FOR_EACH (site, *opened)
            if (!breed->home && floor_is_zero(breed->sample, (*site)->host))
                breed->home = (*site)->host;
    }
}

void layout_charge_decision(struct layout *layout)
{
    layout->spent += 4 + (int64_t)layout->sites.count / 32;
}

/* One with ResourceClaims passes for hand-written, under a name that no pod can have, so that it
 * gets claims of its own from their templates. */
static const struct pod *imagine_replacement(struct inquiry *inquiry, const struct pod *pod)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree = tree_copy(&arena, record_tree(records_of(inquiry->records, &pod->meta)));
    const char *name = pod->meta.name;
    if (pod->claims.count > 0) {
        tree_remove(tree_ensure_at(&arena, tree, "metadata"), "resourceVersion");
        name = arena_printf(&arena, "%s anew", name);
    }
    return inquiry_imagine_as(inquiry, tree, pod->meta.ns->text, name);
}

const struct pod *occupant_replacement(struct layout *layout, struct occupant *occupant)
{
    if (!occupant->replacement)
        occupant->replacement = imagine_replacement(layout->inquiry, occupant->pod);
    return occupant->replacement;
}

const struct ration *occupant_find_spent_ration(const struct occupant *occupant)
{
    for (size_t i = 0; i < RATION_COUNT; i++)
        if (occupant->rations[i] && occupant->rations[i]->left <= 0)
            return occupant->rations[i];
    return NULL;
}

bool occupant_may_leave(const struct occupant *occupant)
{
    return !occupant->anchor && !occupant->is_leaving && !occupant_find_spent_ration(occupant);
}

void occupant_set_leaving(struct occupant *occupant, bool is_leaving)
{
    assert(occupant->is_leaving != is_leaving);

    occupant->is_leaving = is_leaving;
    for (size_t i = 0; i < RATION_COUNT; i++)
        if (occupant->rations[i])
            occupant->rations[i]->left += is_leaving ? -1 : 1;
}

void site_list_movers(const struct site *site, struct occupants *movers)
{
    FOR_EACH (occupant, site->occupants)
        if (occupant_may_leave(occupant))
            VEC_PUSH(*movers, occupant);
}

void site_set_cordon(struct layout *layout, struct site *site, bool cordoned)
{
    struct inquiry *inquiry = layout->inquiry;
    if (site->node->cordoned)
        return;
    if (!site->cordoned) {
        inquiry_set_cordon(inquiry, site->host, true);
        site->cordoned = inquiry_keep(inquiry, &site->host->node->meta);
    }
    cluster_put(inquiry->cluster, cordoned ? &site->cordoned->meta : &site->node->meta);
}

void sites_add_once(struct sites *sites, struct site *site)
{
    FOR_EACH (each, *sites)
        if (*each == site)
            return;
    VEC_PUSH(*sites, site);
}
