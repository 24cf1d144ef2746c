/* The pod's ResourceClaims: those that have devices limit it to the nodes that reach them, and the
 * rest must find devices on the node. No pod is evicted for its devices. */
#include "engine/filter.h"

#include "engine/dra/search.h"

enum {
    MOST_REQUESTS = 256 /* in a pod; it bounds the depth of the search */
};

struct wanted_claim {
    const struct device_claim *claim;
    const struct hold *chooser; /* of another pod, whose choice this one shares; or NULL */
};

struct wanted_devices {
    SPAN(struct wanted_claim) claims;
    struct resolved_requests requests; /* of those that are neither allocated nor chosen for */
};

PRINTF_LIKE(3)
static void *refuse_pod(struct query *query, enum reason reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(query->arena, format, arguments);
    va_end(arguments);
    return query_refuse_pod(query, (struct refusal){reason, .subject = text});
}

static bool is_owned_by(const struct device_claim *claim, const struct object *pod)
{
    return claim->owner_uid && *pod->uid ? symbol_is(claim->owner_uid, pod->uid)
                                         : symbol_is(claim->owner_name, pod->name);
}

static void *refuse_for_absence(struct query *query, const struct claim_use *use)
{
    const struct object *pod = &query->pod->meta;
    if (!use->key && !use->template_name)
        return refuse_pod(query, REASON_UNSUPPORTED,
                          "an entry of spec.resourceClaims with neither resourceClaimName nor "
                          "resourceClaimTemplateName");
    if (!use->key)
        return refuse_pod(query, REASON_DEVICE_CLAIM,
                          "waiting for a ResourceClaim to be created from the template %s",
                          use->template_name->text);
    if (use->template_name && !*pod->version)
        return refuse_pod(query, REASON_DEVICE_CLAIM,
                          "could not find ResourceClaimTemplate \"%s/%s\"", pod->ns->text,
                          use->template_name->text);
    return refuse_pod(query, REASON_DEVICE_CLAIM, "could not find ResourceClaim \"%s\"",
                      use->key->text);
}

static const struct device_claim *find_claim(struct query *query, const struct claim_use *use)
{
    const struct object *pod = &query->pod->meta;
    const struct device_stock *stock = &query->cluster->stock;
    const char *key = symbol_text(use->key);
    const struct device_claim *claim = cluster_get(query->cluster, KIND_DEVICE_CLAIM, key);
    if (!claim)
        return refuse_for_absence(query, use);
    if (claim->meta.deleted_ms)
        return refuse_pod(query, REASON_DEVICE_CLAIM, "resourceclaim \"%s\" is being deleted",
                          claim->meta.name);
    if (use->template_name && !is_owned_by(claim, pod))
        return refuse_pod(query, REASON_DEVICE_CLAIM,
                          "ResourceClaim %s was not created for pod %s (pod is not owner)", key,
                          pod->key);
    if (claim->consumers.count >= MOST_DEVICE_CONSUMERS &&
        !device_claim_is_reserved_for(claim, pod))
        return refuse_pod(query, REASON_DEVICE_CLAIM, "resourceclaim in use");
    if (claim->has_binding_conditions)
        return refuse_pod(query, REASON_DEVICES_UNSUPPORTED,
                          "a device with bindingConditions (ResourceClaim %s)", key);
    if (query->settings->live && !stock_claim_runs(stock, key) &&
        devices_are_contested(stock, claim->grants))
        return refuse_pod(query, REASON_DEVICE_CLAIM,
                          "a device of ResourceClaim %s was allocated to another claim too", key);
    return query_needs_sound(query, &claim->meta) ? claim : NULL;
}

static void add_selectors(struct query *query, struct resolved_ask *resolved,
                          struct symbols expressions, const struct object *source)
{
    FOR_EACH (expression, expressions) {
        struct device_selector *selector =
            device_selector_get(query->memos, query->arena, *expression);
        resolved->selectors.items[resolved->selectors.count++] = selector;
        if (device_selector_fault(selector))
            refuse_pod(query, REASON_SELECTOR, "%s %s: %s", KINDS[source->kind].name, source->key,
                       device_selector_fault(selector));
    }
}

static struct resolved_ask resolve_ask(struct query *query, const struct device_claim *claim,
                                       const struct device_ask *ask)
{
    const char *name = ask->class_name->text;
    const struct device_class *found = cluster_get(query->cluster, KIND_DEVICE_CLASS, name);
    struct resolved_ask resolved = {ask, .device_class = found};
    if (!found)
        refuse_pod(query, REASON_DEVICE_CLAIM, "request %s: device class %s does not exist",
                   ask->name, name);
    if (!found || !query_needs_sound(query, &found->meta))
        return resolved;

    resolved.selectors.items =
        arena_alloc(query->arena, found->selectors.count + ask->selectors.count,
                    sizeof(struct device_selector *));
    add_selectors(query, &resolved, found->selectors, &found->meta);
    add_selectors(query, &resolved, ask->selectors, &claim->meta);
    return resolved;
}

/* A choice is not followed once its devices have gone, or gone to another claim. */
static const struct hold *find_chooser(const struct device_stock *stock,
                                       const struct device_claim *claim)
{
    const struct hold *hold = claim->is_allocated ? NULL : stock_find_chooser(stock, claim);
    if (!hold)
        return NULL;
    struct device_grants grants = device_choices_find(hold->devices, claim->meta.key)->grants;
    FOR_EACH (grant, grants)
        if (!stock_find_device(stock, grant->id))
            return NULL;
    return devices_are_contested(stock, grants) ? NULL : hold;
}

static bool needs_devices(const struct wanted_claim *wanted)
{
    return !wanted->claim->is_allocated && !wanted->chooser;
}

static void resolve_requests(struct query *query, struct wanted_devices *wanted, size_t most)
{
    wanted->requests.predicts_kube_scheduler =
        !query->settings->live && symbol_is(query->pod->scheduler_name, DEFAULT_SCHEDULER);
    wanted->requests.effort = ARENA_NEW(query->arena, uint64_t);
    wanted->requests.items = arena_alloc(query->arena, most, sizeof(struct resolved_request));
    FOR_EACH (each, wanted->claims) {
        for (size_t i = 0; needs_devices(each) && i < each->claim->requests.count; i++) {
            const struct device_request *request = &each->claim->requests.items[i];
            struct resolved_request *resolved = &wanted->requests.items[wanted->requests.count++];
            resolved->claim = each->claim;
            SPAN_ALLOC(query->arena, resolved->asks, request->asks.count);
            for (size_t j = 0; j < request->asks.count; j++)
                resolved->asks.items[j] = resolve_ask(query, each->claim, &request->asks.items[j]);
        }
    }
}

/* More than a footprint has room for would escape their queue's limits. */
static bool has_too_many_classes(const struct wanted_devices *wanted)
{
    AUTO_VEC struct text_list classes = {0};
    FOR_EACH (each, wanted->claims)
        FOR_EACH (request, each->claim->requests)
            FOR_EACH (ask, request->asks)
                text_list_add_once(&classes, ask->class_name->text);
    return classes.count > MOST_DEVICE_CLASSES;
}

static const void *prepare(struct query *query)
{
    if (query->pod->claims.count == 0 || query->settings->overlooks >= GAP_CLAIMS ||
        !query_needs(query, KIND_DEVICE_CLAIM) || !query_needs(query, KIND_DEVICE_CLASS) ||
        !query_needs(query, KIND_DEVICE_SLICE))
        return NULL;

    size_t requests = 0;
    struct wanted_devices *wanted = ARENA_NEW(query->arena, struct wanted_devices);
    SPAN_ALLOC(query->arena, wanted->claims, query->pod->claims.count);
    for (size_t i = 0; i < wanted->claims.count; i++) {
        const struct device_claim *claim = find_claim(query, &query->pod->claims.items[i]);
        if (!claim)
            return NULL;
        wanted->claims.items[i] =
            (struct wanted_claim){claim, find_chooser(&query->cluster->stock, claim)};
        requests += claim->requests.count;
    }
    if (requests > MOST_REQUESTS || has_too_many_classes(wanted))
        return refuse_pod(query, REASON_DEVICES_UNSUPPORTED,
                          "more than %d device requests or %d device classes", MOST_REQUESTS,
                          MOST_DEVICE_CLASSES);
    resolve_requests(query, wanted, requests);
    return query->devices = wanted;
}

static struct device_grants grants_known(const struct wanted_claim *wanted)
{
    return wanted->chooser
               ? device_choices_find(wanted->chooser->devices, wanted->claim->meta.key)->grants
               : wanted->claim->grants;
}

static bool is_available_on(const struct wanted_claim *wanted, const struct host *host)
{
    struct labels labels = host->node->meta.labels;
    if (!wanted->chooser)
        return node_selector_matches(&wanted->claim->nodes, host->name, labels);
    struct device_grants grants = grants_known(wanted);
    FOR_EACH (grant, grants)
        if (!device_reaches(grant->device, host->name, labels) ||
            (grant->device->binds_to_node && wanted->chooser->node_name != host->name))
            return false;
    return true;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    static const enum reason reasons[] = {[SEARCH_FAILED] = REASON_NO_DEVICES,
                                          [SEARCH_TOO_LONG] = REASON_DEVICES_TOO_HARD,
                                          [SEARCH_UNSURE] = REASON_DEVICES_UNSURE};
    const struct wanted_devices *wanted = prepared;
    if (*wanted->requests.effort > MOST_DEVICE_EFFORT) {
        refuse_for_good(judgement, (struct refusal){.reason = REASON_DEVICES_TOO_HARD});
        return;
    }

    SCOPED(arena_free) struct arena scratch = {0};
    struct search_result result = devices_search(judgement->details ? query->arena : &scratch,
                                                 &query->cluster->stock, host, wanted->requests);
    if (result.outcome != SEARCH_FOUND)
        refuse_for_good(judgement,
                        (struct refusal){reasons[result.outcome], .subject = result.detail});
    FOR_EACH (each, wanted->claims)
        if ((result.outcome == SEARCH_FOUND || judgement->details) && !is_available_on(each, host))
            refuse_for_good(judgement, (struct refusal){REASON_DEVICES_ELSEWHERE,
                                                        .blocker = &each->claim->meta});
}

struct device_choices devices_choose(const struct query *query, const struct host *host)
{
    const struct wanted_devices *wanted = query->devices;
    struct device_choices choices = {0};
    if (!wanted)
        return choices;

    struct device_grants found =
        devices_search(query->arena, &query->cluster->stock, host, wanted->requests).grants;
    size_t next = 0;
    SPAN_ALLOC(query->arena, choices, wanted->claims.count);
    for (size_t i = 0; i < choices.count; i++) {
        const struct wanted_claim *each = &wanted->claims.items[i];
        struct device_grants grants = grants_known(each);
        for (; next < found.count && found.items[next].claim == each->claim; next++)
            grants.items = grants.count++ ? grants.items : &found.items[next];
        choices.items[i] = (struct device_choice){each->claim, grants};
    }
    return choices;
}

static const char *find_extended_resource(const struct query *query)
{
    const struct device_class *first = NULL;
    const struct resources *asked = &query->shape->resources;
    MAP_FOR_EACH (const struct device_class, each, &query->cluster->objects[KIND_DEVICE_CLASS])
        if (each->extended_resource && resources_named(asked, each->extended_resource->text) > 0 &&
            (!first || strcmp(each->meta.key, first->meta.key) < 0))
            first = each;
    const char *name = first ? first->extended_resource->text : NULL;
    FOR_EACH (amount, asked->others)
        if (text_starts_with(amount->name->text, "deviceclass.resource.kubernetes.io/"))
            name = amount->name->text;
    return name ? arena_printf(query->arena,
                               "a DeviceClass offers %s as an extended resource, which is not "
                               "supported yet; ask through a ResourceClaim",
                               name)
                : NULL;
}

const char *devices_find_doubt(const struct query *query, const struct host *unsure)
{
    if (!unsure)
        return find_extended_resource(query);
    return devices_search(query->arena, &query->cluster->stock, unsure, query->devices->requests)
        .detail;
}

const struct filter FILTER_DEVICES = {prepare, check, .by_shape = false};
