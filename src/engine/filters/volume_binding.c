/* Whether a node can reach the pod's bound volumes, and can be given one for each unbound claim. */
#include "engine/filter.h"

struct unbound_claim {
    const struct claim *claim;
    const struct storage_class *storage;
    symbol selected_node;                   /* where it is already being provisioned */
    SPAN(const struct volume *) candidates; /* best first */
    bool checks_capacity;
    SPAN(const struct csi_capacity *) capacities; /* that are large enough */
};

struct binding {
    SPAN(struct unbound_claim) unbound; /* those being provisioned, then smallest first */
};

/* What a hold has chosen for the claim or volume of that key, or NULL. */
static const struct volume_choice *find_promise(const struct cluster *cluster, const char *key,
                                                symbol *ret_node)
{
    const struct bucket *holds = index_get(&cluster->promises, key);
    if (!holds)
        return NULL;

    const struct hold *hold = holds->values.items[0];
    *ret_node = hold->node_name;
    FOR_EACH (choice, hold->volumes)
        if (text_equal(choice->claim->meta.key, key) ||
            (choice->volume && text_equal(choice->volume->meta.key, key)))
            return choice;
    return NULL;
}

static bool could_serve(const struct volume *volume, const struct claim *claim)
{
    const struct volume_traits *has = &volume->traits, *wants = &claim->traits;
    return has->class_name == wants->class_name && has->bytes >= wants->bytes &&
           has->is_block == wants->is_block && has->attributes_class == wants->attributes_class &&
           !volume->meta.deleted_ms && volume->meta.fault.soundness == SOUND;
}

static bool is_free_for(const struct volume *volume, const struct claim *claim)
{
    unsigned modes = claim->traits.access_modes;
    return !volume->claim_key && volume->available &&
           (volume->traits.access_modes & modes) == modes &&
           (!claim->selector.present || selector_matches(&claim->selector, volume->meta.labels));
}

static int compare_volumes(const void *left, const void *right)
{
    const struct volume *a = *(const struct volume *const *)left;
    const struct volume *b = *(const struct volume *const *)right;
    int by_size = COMPARE(a->traits.bytes, b->traits.bytes);
    return by_size ? by_size : object_compare_keys(left, right);
}

/* A volume that is reserved for the claim, in the API or by a hold, is its only candidate. */
static void find_candidates(const struct query *query, struct unbound_claim *unbound)
{
    const struct claim *claim = unbound->claim;
    AUTO_VEC VEC(const struct volume *) reserved = {0}, unclaimed = {0};
    MAP_FOR_EACH (const struct volume, volume, &query->cluster->objects[KIND_VOLUME]) {
        if (!could_serve(volume, claim))
            continue;
        symbol node;
        const struct volume_choice *promise = find_promise(query->cluster, volume->meta.key, &node);
        if (volume_is_reserved_for(volume, claim) ||
            (promise && !volume->claim_key &&
             text_equal(promise->claim->meta.key, claim->meta.key)))
            VEC_PUSH(reserved, volume);
        else if (!promise && is_free_for(volume, claim))
            VEC_PUSH(unclaimed, volume);
    }

    SPAN_COPY(query->arena, unbound->candidates, *(reserved.count > 0 ? &reserved : &unclaimed));
    SORT(unbound->candidates, compare_volumes);
}

static void find_capacities(struct query *query, struct unbound_claim *unbound)
{
    symbol provisioner = unbound->storage->provisioner;
    if (!provisioner || !query_needs(query, KIND_CSI_DRIVER))
        return;
    const struct csi_driver *driver =
        cluster_get(query->cluster, KIND_CSI_DRIVER, provisioner->text);
    unbound->checks_capacity = driver && driver->reports_capacity;
    if (!unbound->checks_capacity || !query_needs(query, KIND_CSI_CAPACITY))
        return;

    const struct volume_traits *wants = &unbound->claim->traits;
    AUTO_VEC VEC(const struct csi_capacity *) enough = {0};
    MAP_FOR_EACH (const struct csi_capacity, capacity, &query->cluster->objects[KIND_CSI_CAPACITY])
        if (capacity->class_name == wants->class_name && capacity->largest_bytes >= wants->bytes)
            VEC_PUSH(enough, capacity);
    SPAN_COPY(query->arena, unbound->capacities, enough);
}

static int compare_claims(const void *left, const void *right)
{
    const struct unbound_claim *a = left, *b = right;
    int order = COMPARE(!a->selected_node, !b->selected_node);
    order = order ? order : COMPARE(a->claim->traits.bytes, b->claim->traits.bytes);
    return order ? order : strcmp(a->claim->meta.key, b->claim->meta.key);
}

static bool is_listed(const struct binding *binding, const struct claim *claim)
{
    FOR_EACH (unbound, binding->unbound)
        if (unbound->claim == claim)
            return true;
    return false;
}

static const void *prepare(struct query *query)
{
    if (query->claims.count == 0)
        return NULL;

    struct binding *binding = ARENA_NEW(query->arena, struct binding);
    binding->unbound.items =
        arena_alloc(query->arena, query->claims.count, sizeof(struct unbound_claim));
    FOR_EACH (resolved, query->claims) {
        const struct claim *claim = resolved->claim;
        if (claim->bound || is_listed(binding, claim))
            continue;

        struct unbound_claim unbound = {claim, resolved->storage,
                                        .selected_node = claim->selected_node};
        symbol promised_node;
        const struct volume_choice *promise =
            find_promise(query->cluster, claim->meta.key, &promised_node);
        if (promise && !promise->volume && !unbound.selected_node)
            unbound.selected_node = promised_node;
        if (!unbound.selected_node)
            find_candidates(query, &unbound);
        find_capacities(query, &unbound);
        binding->unbound.items[binding->unbound.count++] = unbound;
    }
    SORT(binding->unbound, compare_claims);
    return binding;
}

static bool reaches(const struct host *host, const struct volume *volume)
{
    return node_selector_matches(&volume->affinity, NULL, host->node->meta.labels);
}

static bool reaches_bound(const struct query *query, const struct host *host,
                          const struct volume *volume)
{
    const struct csi_node *csi = volume->migrated.plugin
                                     ? cluster_get(query->cluster, KIND_CSI_NODE, host->name->text)
                                     : NULL;
    if (csi && texts_contain(csi->migrated_plugins, volume->migrated.plugin))
        return node_selector_matches(&volume->migrated.affinity, NULL, host->node->meta.labels);
    return reaches(host, volume);
}

static const struct volume *match_volume(const struct unbound_claim *unbound,
                                         const struct host *host, struct volume_choices earlier)
{
    FOR_EACH (candidate, unbound->candidates) {
        bool taken = false;
        FOR_EACH (choice, earlier)
            taken = taken || choice->volume == *candidate;
        if (!taken && reaches(host, *candidate))
            return *candidate;
    }
    return NULL;
}

static enum reason check_provisioning(const struct unbound_claim *unbound, const struct host *host)
{
    struct labels labels = host->node->meta.labels;
    if (!unbound->storage->provisioner ||
        !node_selector_matches(&unbound->storage->topologies, NULL, labels))
        return REASON_NO_VOLUME;
    FOR_EACH (capacity, unbound->capacities)
        if (selector_matches(&(*capacity)->nodes, labels))
            return REASON_NONE;
    return unbound->checks_capacity ? REASON_NO_STORAGE : REASON_NONE;
}

/* Fills `choices`, which has room for each unbound claim, or says which claim cannot be met. */
static struct refusal choose(const struct binding *binding, const struct host *host,
                             struct volume_choice *choices)
{
    FOR_EACH (unbound, binding->unbound)
        if (unbound->selected_node && unbound->selected_node != host->name)
            return (struct refusal){REASON_NO_VOLUME, .blocker = &unbound->claim->meta};

    struct volume_choices made = {choices, 0};
    FOR_EACH (unbound, binding->unbound) {
        const struct volume *volume = match_volume(unbound, host, made);
        enum reason reason = volume ? REASON_NONE : check_provisioning(unbound, host);
        if (reason)
            return (struct refusal){reason, .blocker = &unbound->claim->meta};
        choices[made.count++] = (struct volume_choice){unbound->claim, volume};
    }
    return (struct refusal){0};
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    FOR_EACH (resolved, query->claims) {
        if (!resolved->claim->bound ||
            (resolved->volume && reaches_bound(query, host, resolved->volume)))
            continue;
        enum reason reason = resolved->volume ? REASON_VOLUME_AFFINITY : REASON_VOLUME_GONE;
        refuse_for_good(judgement, (struct refusal){reason, .blocker = &resolved->claim->meta});
        break;
    }

    const struct binding *binding = prepared;
    AUTO_FREE struct volume_choice *choices = xcalloc(binding->unbound.count, sizeof(*choices));
    struct refusal refusal = choose(binding, host, choices);
    if (refusal.reason)
        refuse_for_good(judgement, refusal);
}

const struct filter FILTER_VOLUME_BINDING = {.prepare = prepare, .check = check};

struct volume_choices volumes_choose(const struct query *query, const struct host *host)
{
    struct volume_choices choices = {0};
    for (size_t i = 0; i < query->filter_count; i++) {
        if (query->filters[i].filter == &FILTER_VOLUME_BINDING) {
            const struct binding *binding = query->filters[i].prepared;
            SPAN_ALLOC(query->arena, choices, binding->unbound.count);
            choose(binding, host, choices.items);
        }
    }
    return choices;
}
