#include "model/dra/slice.h"

#define UNLIMITED ((wide)INT64_MAX * 1000)
#define REACH_FIELDS "nodeName", "nodeSelector", "allNodes"

const struct tree *device_find_unknown(const struct tree *map, const char *const *known)
{
    TREE_FOR_EACH (field, map)
        if (field->key && field->type != TREE_NULL && !words_contain(known, field->key))
            return field;
    return NULL;
}

static void note_unknown(struct decoder *decoder, struct device *device, const struct tree *map,
                         const char *const *known)
{
    const struct tree *unknown = device_find_unknown(map, known);
    if (unknown && !*device->slice->meta.version)
        decode_flaw(decoder, unknown, "berth knows no such field");
    if (unknown && !device->unsupported)
        device->unsupported = arena_strdup(&decoder->arena, unknown->key);
}

static int64_t decode_int64(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *value = tree_get(parent, key);
    int64_t number = 0;
    if (value && !(value->text && text_to_int(value->text, &number)))
        return decode_int(decoder, parent, key, 0);
    return number;
}

static struct device_value name_value(struct decoder *decoder, const struct device *device,
                                      const char *key)
{
    const char *slash = strchr(key, '/');
    return (struct device_value){
        slash ? arena_strndup(&decoder->arena, key, (size_t)(slash - key)) : device->slice->driver,
        .name = symbol_text(decode_intern(decoder, slash ? slash + 1 : key))};
}

static struct device_value decode_attribute(struct decoder *decoder, struct device *device,
                                            const struct tree *entry)
{
    struct device_value value = name_value(decoder, device, entry->key);
    const struct tree *map = decode_map(decoder, entry, NULL);
    note_unknown(decoder, device, map, WORDS("int", "bool", "string", "version"));
    if (tree_get(map, "int")) {
        value.type = DEVICE_INT;
        value.number = decode_int64(decoder, map, "int");
    } else if (tree_get(map, "bool")) {
        value.type = DEVICE_BOOL;
        value.number = decode_bool(decoder, map, "bool");
    } else {
        bool is_version = tree_get(map, "version");
        value.type = is_version ? DEVICE_VERSION : DEVICE_STRING;
        value.text = symbol_text(decode_symbol(decoder, map, is_version ? "version" : "string"));
    }
    return value;
}

static wide decode_valid_value(struct decoder *decoder, const struct tree *item)
{
    return decode_quantity(decoder, item, NULL);
}

static struct capacity_policy decode_policy(struct decoder *decoder, struct device *device,
                                            const struct tree *entry, wide whole)
{
    const struct tree *rules = decode_map(decoder, entry, "requestPolicy");
    const struct tree *range = decode_map(decoder, rules, "validRange");
    note_unknown(decoder, device, entry, WORDS("value", "requestPolicy"));
    note_unknown(decoder, device, rules, WORDS("default", "validValues", "validRange"));
    struct capacity_policy policy = {
        .name = symbol_text(decode_intern(decoder, entry->key)),
        .usual = tree_get(rules, "default") ? decode_quantity(decoder, rules, "default") : whole,
        .least = decode_quantity(decoder, range, "min"),
        .most = tree_get(range, "max") ? decode_quantity(decoder, range, "max") : UNLIMITED,
        .step = decode_quantity(decoder, range, "step"),
    };
    DECODE_EACH(decoder, policy.choices, decode_list(decoder, rules, "validValues"),
                decode_valid_value);
    return policy;
}

static void decode_facts(struct decoder *decoder, struct device *device, const struct tree *item)
{
    struct cel_device *facts = &device->facts;
    const struct tree *attributes = decode_map(decoder, item, "attributes");
    const struct tree *capacity = decode_map(decoder, item, "capacity");
    facts->driver = device->slice->driver;
    facts->allows_multiple_allocations = decode_bool(decoder, item, "allowMultipleAllocations");

    size_t i = 0;
    SPAN_ALLOC(&decoder->arena, facts->attributes, tree_count(attributes));
    TREE_FOR_EACH (entry, attributes)
        facts->attributes.items[i++] = decode_attribute(decoder, device, entry);

    i = 0;
    SPAN_ALLOC(&decoder->arena, facts->capacity, tree_count(capacity));
    device->policies =
        arena_alloc(&decoder->arena, facts->capacity.count, sizeof(*device->policies));
    TREE_FOR_EACH (entry, capacity) {
        struct device_value *value = &facts->capacity.items[i];
        *value = name_value(decoder, device, entry->key);
        value->type = DEVICE_QUANTITY;
        value->number = decode_quantity(decoder, decode_map(decoder, entry, NULL), "value");
        device->policies[i++] = decode_policy(decoder, device, entry, value->number);
    }
}

static struct device_amounts decode_counters(struct decoder *decoder, const char *pool_id,
                                             const struct tree *sets, const char *name_key)
{
    AUTO_VEC VEC(struct device_amount) found = {0};
    TREE_FOR_EACH (set, sets) {
        const char *name = symbol_text(decode_required(decoder, set, name_key));
        TREE_FOR_EACH (counter, decode_map(decoder, set, "counters"))
            VEC_PUSH(found,
                     (struct device_amount){
                         arena_printf(&decoder->arena, "%s/%s/%s", pool_id, name, counter->key),
                         decode_quantity(decoder, decode_map(decoder, counter, NULL), "value")});
    }
    struct device_amounts counters;
    SPAN_COPY(&decoder->arena, counters, found);
    return counters;
}

/* The API says that an effect which is not known has none. */
static void decode_taints(struct decoder *decoder, struct device *device, const struct tree *list)
{
    device->taints.items = arena_alloc(&decoder->arena, tree_count(list), sizeof(struct taint));
    TREE_FOR_EACH (item, list)
        if (tree_is_at(item, "effect", "NoSchedule") || tree_is_at(item, "effect", "NoExecute"))
            device->taints.items[device->taints.count++] = taint_decode(decoder, item);
}

static struct device_reach decode_reach(struct decoder *decoder, const struct tree *map)
{
    const struct tree *terms = tree_at(map, "nodeSelector.nodeSelectorTerms");
    struct device_reach reach = {.node_name = decode_symbol(decoder, map, "nodeName"),
                                 .selector = node_selector_decode(decoder, map, "nodeSelector")};
    if (tree_count(terms) == 1)
        reach.term = tree_copy(&decoder->arena, tree_first(terms));
    else if (reach.selector.present)
        decode_fail(decoder, map, "nodeSelector must have exactly one term");
    if (!reach.node_name && !reach.selector.present && !decode_bool(decoder, map, "allNodes"))
        decode_flaw(decoder, map, "expected nodeName, nodeSelector or allNodes");
    return reach;
}

static void decode_device(struct decoder *decoder, struct device *device, const struct tree *item)
{
    const char *pool_id = device->slice->pool_id;
    const struct tree *consumed = decode_maps(decoder, item, "consumesCounters");
    device->name = symbol_text(decode_required(decoder, item, "name"));
    device->id = arena_printf(&decoder->arena, "%s/%s", pool_id, device->name);
    device->counters = decode_counters(decoder, pool_id, consumed, "counterSet");
    device->binds_to_node = decode_bool(decoder, item, "bindsToNode");
    if (tree_count(decode_list(decoder, item, "bindingConditions")) > 0)
        device->unsupported = "bindingConditions";
    decode_facts(decoder, device, item);
    decode_taints(decoder, device, decode_maps(decoder, item, "taints"));

    TREE_FOR_EACH (set, consumed)
        note_unknown(decoder, device, set, WORDS("counterSet", "counters"));
    note_unknown(decoder, device, item,
                 WORDS("name", "attributes", "capacity", "consumesCounters", "taints",
                       "allowMultipleAllocations", "bindsToNode", "bindingConditions",
                       "bindingFailureConditions", REACH_FIELDS));
}

static void decode_devices(struct decoder *decoder, struct device_slice *slice,
                           const struct tree *spec)
{
    const struct tree *list = decode_maps(decoder, spec, "devices");
    bool is_per_device = decode_bool(decoder, spec, "perDeviceNodeSelection");
    struct device_reach reach = {0};
    if (!is_per_device && tree_count(list) > 0)
        reach = decode_reach(decoder, spec);

    size_t i = 0;
    SPAN_ALLOC(&decoder->arena, slice->devices, tree_count(list));
    TREE_FOR_EACH (item, list) {
        struct device *device = &slice->devices.items[i++];
        device->slice = slice;
        device->reach = is_per_device ? decode_reach(decoder, item) : reach;
        decode_device(decoder, device, item);
        note_unknown(decoder, device, spec,
                     WORDS("driver", "pool", "devices", "sharedCounters", "perDeviceNodeSelection",
                           REACH_FIELDS));
    }
}

void device_slice_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct device_slice *slice = (struct device_slice *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *pool = decode_map(decoder, spec, "pool");
    slice->serial = ++decoder->catalog->slices_made;
    slice->driver = symbol_text(decode_required(decoder, spec, "driver"));
    slice->pool = symbol_text(decode_required(decoder, pool, "name"));
    slice->pool_id = arena_printf(&decoder->arena, "%s/%s", slice->driver, slice->pool);
    slice->generation = decode_int64(decoder, pool, "generation");
    slice->slices_in_pool = decode_count(decoder, pool, "resourceSliceCount", 1);
    slice->node_name = decode_symbol(decoder, spec, "nodeName");
    slice->counters = decode_counters(decoder, slice->pool_id,
                                      decode_maps(decoder, spec, "sharedCounters"), "name");
    decode_devices(decoder, slice, spec);
    if (!pool && slice->devices.count > 0)
        decode_fail(decoder, spec, "\"pool\" is missing");
}

bool device_reaches(const struct device *device, symbol node_name, struct labels labels)
{
    const struct device_reach *reach = &device->reach;
    return reach->node_name ? reach->node_name == node_name
                            : node_selector_matches(&reach->selector, node_name, labels);
}

const struct device_value *device_find_value(const struct device *device,
                                             struct device_values values, const char *name)
{
    const char *slash = strchr(name, '/');
    const char *domain = slash ? name : device->slice->driver;
    size_t length = slash ? (size_t)(slash - name) : strlen(domain);
    FOR_EACH (value, values)
        if (strcmp(value->name, slash ? slash + 1 : name) == 0 &&
            strncmp(value->domain, domain, length) == 0 && !value->domain[length])
            return value;
    return NULL;
}
