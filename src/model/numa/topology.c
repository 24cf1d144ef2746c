#include "model/numa/topology.h"

#include "model/numa/fingerprint.h"
#include "model/numa/pins.h"

struct zone {
    int32_t id;
    const struct tree *resources;
};

struct zones {
    struct zone *items;
    size_t count, capacity;
};

struct zone_resources {
    struct zone_resource *items;
    size_t count, capacity;
};

static void decode_old_policy(struct decoder *decoder, const struct tree *item,
                              struct numa_topology *topology)
{
    static const char *const names[] = {"None", "BestEffort", "Restricted", "SingleNUMANode"};
    const char *text = text_or(decode_text(decoder, item, NULL), "None");
    topology->aligns_whole_pods = text_ends_with(text, "PodLevel");
    topology->policy = ALIGN_NONE;
    while (topology->policy < ALIGN_UNKNOWN && !text_starts_with(text, names[topology->policy]))
        topology->policy++;
    if (topology->policy == ALIGN_UNKNOWN)
        decode_flaw(decoder, item, "no such policy");
}

static void decode_policy(struct decoder *decoder, const struct tree *tree,
                          const struct tree *attributes, struct numa_topology *topology)
{
    const struct tree *policy = tree_find(attributes, "name", "topologyManagerPolicy");
    if (policy)
        topology->policy = (enum alignment_policy)decode_choice(
            decoder, policy, "value",
            WORDS("none", "best-effort", "restricted", "single-numa-node"), ALIGN_UNKNOWN);
    else
        decode_old_policy(decoder, tree_first(decode_list(decoder, tree, "topologyPolicies")),
                          topology);
    if (policy && topology->policy == ALIGN_UNKNOWN)
        decode_flaw(decoder, policy, "names no policy");

    topology->aligns_whole_pods =
        decode_choice(decoder, tree_find(attributes, "name", "topologyManagerScope"), "value",
                      WORDS("container", "pod"), topology->aligns_whole_pods);
}

static const char *attribute(const struct tree *attributes, const char *name)
{
    return tree_text_at(tree_find(attributes, "name", name), "value");
}

static void decode_fingerprint(struct decoder *decoder, const struct tree *tree,
                               const struct tree *attributes, struct numa_topology *topology)
{
    const struct tree *old = object_annotation(decoder, tree, TOPOLOGY_GROUP "/fingerprint");
    const char *print =
        text_or(attribute(attributes, "nodeTopologyPodsFingerprint"), old ? old->text : NULL);
    if (print && text_starts_with(print, FINGERPRINT_PREFIX))
        topology->fingerprint = decode_intern(decoder, print);
    topology->prints_only_pinned = text_equal(
        attribute(attributes, "nodeTopologyPodsFingerprintMethod"), "with-exclusive-resources");
}

static int compare_zones(const void *a, const void *b)
{
    return COMPARE(((const struct zone *)a)->id, ((const struct zone *)b)->id);
}

static bool offers_anything(struct decoder *decoder, const struct tree *resources)
{
    TREE_FOR_EACH (resource, resources)
        if (decode_quantity(decoder, resource, "allocatable") > 0)
            return true;
    return false;
}

static struct zones find_zones(struct decoder *decoder, const struct tree *tree)
{
    struct zones zones = {0};
    uint64_t seen = 0;
    TREE_FOR_EACH (zone, decode_maps(decoder, tree, "zones")) {
        const char *name = text_or(decode_text(decoder, zone, "name"), "");
        const struct tree *resources = decode_maps(decoder, zone, "resources");
        if (!tree_is_at(zone, "type", "Node") || !offers_anything(decoder, resources))
            continue;

        int64_t id;
        if (!text_starts_with(name, "node-") || !text_to_int(name + strlen("node-"), &id) ||
            id < 0 || id > MAX_NUMA_ID || seen >> id & 1) {
            decode_flaw(decoder, zone, "each NUMA node needs its own name, from node-0 to node-%d",
                        MAX_NUMA_ID);
        } else if (zones.count == MAX_ZONES) {
            decode_flaw(decoder, zone, "more than %d NUMA nodes", MAX_ZONES);
        } else {
            seen |= UINT64_C(1) << id;
            VEC_PUSH(zones, (struct zone){(int32_t)id, resources});
        }
    }
    SORT(zones, compare_zones);
    return zones;
}

static struct zone_resource *find_resource(const struct zone_resources *resources, symbol name)
{
    FOR_EACH (resource, *resources)
        if (resource->name == name)
            return resource;
    return NULL;
}

static void add_amounts(struct decoder *decoder, const struct tree *item, size_t zone,
                        struct zone_resources *resources)
{
    symbol name = decode_required(decoder, item, "name");
    const char *text = symbol_text(name);
    int64_t allocatable = pinned_amount(text, decode_quantity(decoder, item, "allocatable"));
    int64_t capacity = pinned_amount(text, decode_quantity(decoder, item, "capacity"));
    int64_t available = pinned_amount(text, decode_quantity(decoder, item, "available"));
    if (allocatable == 0)
        return;

    if (!find_resource(resources, name) && resources->count < MAX_ZONE_RESOURCES)
        VEC_PUSH(*resources, (struct zone_resource){name, .is_memory = resource_is_memory(text)});
    struct zone_resource *resource = find_resource(resources, name);
    if (!resource) {
        decode_flaw(decoder, item, "more than %d resources", MAX_ZONE_RESOURCES);
        return;
    }
    resource->capacity[zone] = GREATER(capacity, allocatable);
    resource->allocatable[zone] = allocatable;
    resource->available[zone] = LESSER(available, allocatable);
}

void numa_topology_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct numa_topology *topology = (struct numa_topology *)object;
    const struct tree *attributes = decode_maps(decoder, tree, "attributes");
    topology->node_name = decode_intern(decoder, object->name);
    decode_policy(decoder, tree, attributes, topology);
    decode_fingerprint(decoder, tree, attributes, topology);

    AUTO_VEC struct zones zones = find_zones(decoder, tree);
    AUTO_VEC struct zone_resources resources = {0};
    SPAN_ALLOC(&decoder->arena, topology->zones, zones.count);
    for (size_t i = 0; i < zones.count; i++) {
        topology->zones.items[i] = zones.items[i].id;
        TREE_FOR_EACH (item, zones.items[i].resources)
            add_amounts(decoder, item, i, &resources);
    }
    SPAN_COPY(&decoder->arena, topology->resources, resources);

    if (decoder->fault.soundness != SOUND)
        topology->policy = topology_is_strict(topology) ? ALIGN_UNKNOWN : ALIGN_NONE;
}
