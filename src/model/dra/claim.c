#include "model/dra/claim.h"

#define ASK_FIELDS                                                                                 \
    "deviceClassName", "selectors", "allocationMode", "count", "tolerations", "capacity"

/* Short of where json_mend cuts, so that a driver is never given parameters that were cut. */
enum {
    MOST_KEPT_DEPTH = 100
};

static void refuse_unknown(struct decoder *decoder, const struct tree *map,
                           const char *const *known)
{
    const struct tree *unknown = device_find_unknown(map, known);
    if (unknown)
        decode_flaw(decoder, unknown, "berth knows no such field");
}

static bool is_deeper(const struct tree *tree, int levels)
{
    TREE_FOR_EACH (child, tree)
        if (levels == 0 || is_deeper(child, levels - 1))
            return true;
    return false;
}

static const struct tree *keep_maps(struct decoder *decoder, const struct tree *parent,
                                    const char *key)
{
    const struct tree *list = decode_maps(decoder, parent, key);
    if (is_deeper(list, MOST_KEPT_DEPTH))
        decode_flaw(decoder, list, "nested more than %d deep", MOST_KEPT_DEPTH);
    return tree_count(list) > 0 ? tree_copy(&decoder->arena, list) : NULL;
}

static symbol decode_selector(struct decoder *decoder, const struct tree *item)
{
    const struct tree *cel = decode_map(decoder, item, "cel");
    refuse_unknown(decoder, item, WORDS("cel"));
    if (!cel)
        decode_flaw(decoder, item, "\"cel\" is missing");
    return decode_required(decoder, cel, "expression");
}

void device_class_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct device_class *device_class = (struct device_class *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    refuse_unknown(decoder, spec, WORDS("selectors", "config", "extendedResourceName"));
    DECODE_EACH(decoder, device_class->selectors, decode_maps(decoder, spec, "selectors"),
                decode_selector);
    device_class->config = keep_maps(decoder, spec, "config");
    device_class->extended_resource = decode_symbol(decoder, spec, "extendedResourceName");
}

static struct device_amount decode_amount(struct decoder *decoder, const struct tree *entry)
{
    return (struct device_amount){symbol_text(decode_intern(decoder, entry->key)),
                                  decode_quantity(decoder, entry, NULL)};
}

static int32_t decode_ask_count(struct decoder *decoder, const struct tree *map)
{
    if (decode_choice(decoder, map, "allocationMode", WORDS("ExactCount", "All"), 0))
        return 0;
    int32_t count = decode_count(decoder, map, "count", 1);
    return GREATER(count, 1); /* the API server takes 0 as unset */
}

static struct device_ask decode_ask(struct decoder *decoder, const struct tree *map,
                                    const char *name)
{
    const struct tree *capacity = decode_map(decoder, map, "capacity");
    struct device_ask ask = {.name = name, .count = decode_ask_count(decoder, map)};
    refuse_unknown(decoder, map, WORDS(ASK_FIELDS, map->key ? "adminAccess" : "name"));
    refuse_unknown(decoder, capacity, WORDS("requests"));
    ask.class_name = decode_required(decoder, map, "deviceClassName");
    ask.resource = decode_intern(decoder, arena_printf(&decoder->catalog->scratch,
                                                       "%s.deviceclass.resource.k8s.io/devices",
                                                       symbol_text(ask.class_name)));
    ask.is_admin = decode_bool(decoder, map, "adminAccess");
    ask.written_tolerations = keep_maps(decoder, map, "tolerations");
    DECODE_EACH(decoder, ask.selectors, decode_maps(decoder, map, "selectors"), decode_selector);
    DECODE_EACH(decoder, ask.tolerations, decode_maps(decoder, map, "tolerations"),
                toleration_decode);
    DECODE_EACH(decoder, ask.capacity, decode_map(decoder, capacity, "requests"), decode_amount);
    return ask;
}

static struct device_request decode_request(struct decoder *decoder, const struct tree *item)
{
    const char *name = symbol_text(decode_required(decoder, item, "name"));
    const struct tree *exactly = decode_map(decoder, item, "exactly");
    const struct tree *others = decode_maps(decoder, item, "firstAvailable");
    if (!exactly == (tree_count(others) == 0))
        decode_flaw(decoder, item, "expected either \"exactly\" or \"firstAvailable\"");
    refuse_unknown(decoder, item, WORDS("name", "exactly", "firstAvailable"));

    struct device_request request = {0};
    request.asks.items =
        arena_alloc(&decoder->arena, tree_count(others) + 1, sizeof(struct device_ask));
    if (exactly)
        request.asks.items[request.asks.count++] = decode_ask(decoder, exactly, name);
    TREE_FOR_EACH (other, others) {
        const char *own = symbol_text(decode_required(decoder, other, "name"));
        request.asks.items[request.asks.count++] =
            decode_ask(decoder, other, arena_printf(&decoder->arena, "%s/%s", name, own));
    }
    return request;
}

static struct device_constraint decode_constraint(struct decoder *decoder, const struct tree *item)
{
    symbol same = decode_symbol(decoder, item, "matchAttribute");
    symbol distinct = decode_symbol(decoder, item, "distinctAttribute");
    refuse_unknown(decoder, item, WORDS("requests", "matchAttribute", "distinctAttribute"));
    if (!same == !distinct)
        decode_flaw(decoder, item, "expected either matchAttribute or distinctAttribute");
    return (struct device_constraint){decode_symbols(decoder, item, "requests"),
                                      symbol_text(same ? same : distinct), !same};
}

static void decode_spec(struct decoder *decoder, struct device_claim *claim,
                        const struct tree *spec)
{
    const struct tree *devices = decode_map(decoder, spec, "devices");
    const struct tree *requests = decode_maps(decoder, devices, "requests");
    refuse_unknown(decoder, spec, WORDS("devices"));
    refuse_unknown(decoder, devices, WORDS("requests", "constraints", "config"));
    if (tree_count(requests) > MOST_DEVICE_GRANTS)
        decode_fail(decoder, requests, "there are more than %d", MOST_DEVICE_GRANTS);
    DECODE_EACH(decoder, claim->requests, requests, decode_request);
    DECODE_EACH(decoder, claim->constraints, decode_maps(decoder, devices, "constraints"),
                decode_constraint);
    claim->config = keep_maps(decoder, devices, "config");
}

static const struct device_ask *find_ask(const struct device_claim *claim, const char *name)
{
    FOR_EACH (request, claim->requests)
        FOR_EACH (ask, request->asks)
            if (text_equal(ask->name, name))
                return ask;
    return NULL;
}

static struct device_grant decode_grant(struct decoder *decoder, const struct device_claim *claim,
                                        const struct tree *result)
{
    const char *driver = symbol_text(decode_required(decoder, result, "driver"));
    const char *pool = symbol_text(decode_required(decoder, result, "pool"));
    const char *device = symbol_text(decode_required(decoder, result, "device"));
    struct device_grant grant = {
        .claim = claim,
        .ask = find_ask(claim, tree_text_at(result, "request")),
        .id = arena_printf(&decoder->arena, "%s/%s/%s", driver, pool, device),
        .position = claim->grants.count,
        .is_admin = decode_bool(decoder, result, "adminAccess"),
        .is_share = tree_get(result, "shareID"),
    };
    DECODE_EACH(decoder, grant.consumed, decode_map(decoder, result, "consumedCapacity"),
                decode_amount);
    return grant;
}

static symbol decode_consumer(struct decoder *decoder, const struct tree *item)
{
    return decode_symbol(decoder, item, "uid");
}

static void decode_status(struct decoder *decoder, struct device_claim *claim,
                          const struct tree *status)
{
    const struct tree *allocation = decode_map(decoder, status, "allocation");
    const struct tree *results =
        decode_maps(decoder, decode_map(decoder, allocation, "devices"), "results");
    claim->is_allocated = allocation;
    claim->nodes = node_selector_decode(decoder, allocation, "nodeSelector");
    claim->grants.items =
        arena_alloc(&decoder->arena, tree_count(results), sizeof(struct device_grant));
    TREE_FOR_EACH (result, results) {
        struct device_grant grant = decode_grant(decoder, claim, result);
        claim->grants.items[claim->grants.count++] = grant;
        claim->has_binding_conditions |= tree_count(tree_get(result, "bindingConditions")) > 0;
    }
    DECODE_EACH(decoder, claim->consumers, decode_maps(decoder, status, "reservedFor"),
                decode_consumer);
}

void device_claim_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct device_claim *claim = (struct device_claim *)object;
    const struct tree *owner = object_controller(tree);
    claim->owner_uid = decode_symbol(decoder, owner, "uid");
    claim->owner_name = decode_symbol(decoder, owner, "name");
    claim->finalizers = decode_symbols(decoder, tree_get(tree, "metadata"), "finalizers");
    claim->has_finalizer = tree_lists(tree_at(tree, "metadata.finalizers"), DEVICE_FINALIZER);
    decode_spec(decoder, claim, decode_map(decoder, tree, "spec"));
    decode_status(decoder, claim, decode_map(decoder, tree, "status"));
}

bool device_claim_is_reserved_for(const struct device_claim *claim, const struct object *pod)
{
    FOR_EACH (uid, claim->consumers)
        if (symbol_is(*uid, pod->uid))
            return true;
    return false;
}

bool device_ask_is_named(const struct device_ask *ask, const char *name)
{
    size_t length = strlen(name);
    return strncmp(ask->name, name, length) == 0 &&
           (!ask->name[length] || ask->name[length] == '/');
}
