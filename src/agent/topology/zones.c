#include "agent/topology/zones.h"

#include <inttypes.h>

#include "model/quantity.h"
#include "pod_resources.pb-c.h"

#define NODES "/sys/devices/system/node"
#define ZONE_FILE(name) NODES "/node%" PRId64 "/" name
#define HUGE_PAGES "hugepages-"

enum {
    MOST_CPUS = 1 << 16
};

struct cpus {
    int64_t *items;
    size_t count, capacity;
};

static struct cpus parse_cpus(struct arena *arena, const char *list)
{
    struct cpus cpus = {0};
    struct texts ranges = text_split(arena, text_or(list, ""), ',');
    FOR_EACH (range, ranges) {
        const char *dash = strchr(*range, '-');
        int64_t first = sysroot_number(*range, -1);
        int64_t last = dash ? sysroot_number(dash + 1, -1) : first;
        for (int64_t cpu = first; cpu >= 0 && cpu <= last && cpus.count < MOST_CPUS; cpu++)
            VEC_PUSH(cpus, cpu);
    }
    return cpus;
}

void zones_find(struct zones *zones)
{
    struct texts names = sysroot_list(zones->root, NODES);
    int64_t id;
    FOR_EACH (name, names)
        if (text_starts_with(*name, "node") && text_to_int(*name + strlen("node"), &id))
            VEC_PUSH(zones->list, (struct zone){.id = id});
}

static struct zone *find_zone(struct zones *zones, int64_t id)
{
    FOR_EACH (zone, zones->list)
        if (zone->id == id)
            return zone;
    return NULL;
}

static struct zone_amounts *resource_in(struct zones *zones, struct zone *zone, const char *name)
{
    FOR_EACH (resource, zone->resources)
        if (text_equal(resource->name, name))
            return resource;
    VEC_PUSH(zone->resources, (struct zone_amounts){.name = arena_strdup(zones->root.arena, name)});
    return &zone->resources.items[zone->resources.count - 1];
}

static const char *device_key(struct zones *zones, const char *resource, const char *id)
{
    return arena_printf(zones->root.arena, "%s %s", resource, id);
}

static const char *cpu_key(struct zones *zones, int64_t cpu)
{
    return arena_printf(zones->root.arena, "%" PRId64, cpu);
}

void zones_take_device(struct zones *zones, const char *resource, const char *id)
{
    map_put(&zones->taken, device_key(zones, resource, id), zones);
}

static void take_cpus(struct zones *zones, const int64_t *cpus, size_t count)
{
    for (size_t i = 0; i < count; i++)
        map_put(&zones->taken, cpu_key(zones, cpus[i]), zones);
}

void zones_take_cpus(struct zones *zones, const char *list)
{
    AUTO_VEC struct cpus cpus = parse_cpus(zones->root.arena, list);
    take_cpus(zones, cpus.items, cpus.count);
}

void zones_take_units(struct zones *zones, const Lister__Pod *pod)
{
    take_cpus(zones, pod->cpus, pod->n_cpus);
    for (size_t i = 0; i < pod->n_containers; i++) {
        const Lister__Container *container = pod->containers[i];
        take_cpus(zones, container->cpus, container->n_cpus);
        for (size_t j = 0; j < container->n_devices; j++)
            for (size_t k = 0; k < container->devices[j]->n_ids; k++)
                zones_take_device(zones, container->devices[j]->resource,
                                  container->devices[j]->ids[k]);
    }
}

static void add_unit(struct zones *zones, struct zone_amounts *resource, const char *key)
{
    resource->allocatable++;
    resource->available += !map_get(&zones->taken, key);
}

static void fill_cpus(struct zones *zones, struct zone *zone, const Lister__Allocatable *all)
{
    AUTO_VEC struct cpus own =
        parse_cpus(zones->root.arena, sysroot_read(zones->root, ZONE_FILE("cpulist"), zone->id));
    struct zone_amounts *resource = resource_in(zones, zone, "cpu");
    resource->capacity = (int64_t)own.count;
    FOR_EACH (cpu, own)
        for (size_t i = 0; i < all->n_cpus; i++)
            if (all->cpus[i] == *cpu)
                add_unit(zones, resource, cpu_key(zones, *cpu));
}

static bool names_zone(const Lister__Topology *topology, const struct zone *zone)
{
    for (size_t i = 0; topology && i < topology->n_nodes; i++)
        if (topology->nodes[i]->id == zone->id)
            return true;
    return false;
}

static void fill_devices(struct zones *zones, struct zone *zone, const Lister__Devices *devices)
{
    struct zone_amounts *resource = resource_in(zones, zone, devices->resource);
    resource->capacity += (int64_t)devices->n_ids;
    for (size_t i = 0; i < devices->n_ids; i++)
        add_unit(zones, resource, device_key(zones, devices->resource, devices->ids[i]));
}

/* 0 if sysfs does not say. */
static int64_t read_memory_bytes(struct sysroot root, int64_t id, const char *resource)
{
    wide page_milli;
    if (!text_starts_with(resource, HUGE_PAGES)) {
        const char *key = arena_printf(root.arena, "Node %" PRId64 " MemTotal:", id);
        const char *total = sysroot_field(sysroot_read(root, ZONE_FILE("meminfo"), id), key);
        return wide_clamp((wide)sysroot_number(total, 0) * 1024);
    }
    if (!quantity_parse(resource + strlen(HUGE_PAGES), &page_milli))
        return 0;
    int64_t page_bytes = quantity_units(page_milli);
    const char *pages =
        sysroot_read(root, ZONE_FILE("hugepages/" HUGE_PAGES "%" PRId64 "kB/nr_hugepages"), id,
                     page_bytes / 1024);
    return wide_clamp((wide)sysroot_number(pages, 0) * page_bytes);
}

static int64_t bytes_of(const Lister__Memory *memory)
{
    return (int64_t)LESSER(memory->bytes, (uint64_t)INT64_MAX);
}

static void fill_memory(struct zones *zones, struct zone *zone, const Lister__Memory *memory)
{
    struct zone_amounts *resource = resource_in(zones, zone, memory->resource);
    resource->available = resource->allocatable = bytes_of(memory);
    resource->capacity =
        GREATER(read_memory_bytes(zones->root, zone->id, memory->resource), resource->allocatable);
}

void zones_fill(struct zones *zones, const Lister__Allocatable *all)
{
    FOR_EACH (zone, zones->list) {
        if (all->n_cpus > 0)
            fill_cpus(zones, zone, all);
        for (size_t i = 0; i < all->n_devices; i++)
            if (names_zone(all->devices[i]->topology, zone))
                fill_devices(zones, zone, all->devices[i]);
        for (size_t i = 0; i < all->n_memory; i++)
            if (names_zone(all->memory[i]->topology, zone))
                fill_memory(zones, zone, all->memory[i]);
    }
}

/* A block that spans zones does not say how much it has of each. The kubelet goes in order. */
static void take_block(struct zones *zones, const Lister__Memory *block)
{
    int64_t left = bytes_of(block);
    FOR_EACH (zone, zones->list) {
        if (!names_zone(block->topology, zone))
            continue;
        struct zone_amounts *resource = resource_in(zones, zone, block->resource);
        int64_t part = LESSER(left, resource->available);
        resource->available -= part;
        left -= part;
    }
}

void zones_take_memory(struct zones *zones, const Lister__Pod *pod)
{
    for (size_t i = 0; i < pod->n_containers; i++)
        for (size_t j = 0; j < pod->containers[i]->n_memory; j++)
            take_block(zones, pod->containers[i]->memory[j]);
}

void zones_add_offer(struct zones *zones, int64_t id, const char *resource, int64_t count)
{
    struct zone *zone = find_zone(zones, id);
    if (zone)
        resource_in(zones, zone, resource)->offered += count;
}

static const char *number(struct arena *arena, int64_t value)
{
    return arena_printf(arena, "%" PRId64, value);
}

static const char *zone_name(struct arena *arena, const struct zone *zone)
{
    return arena_printf(arena, "node-%" PRId64, zone->id);
}

static void describe_costs(const struct zones *zones, const struct zone *zone, struct tree *out)
{
    struct arena *arena = zones->root.arena;
    const char *line = sysroot_read(zones->root, ZONE_FILE("distance"), zone->id);
    struct texts distances = text_split(arena, text_or(line, ""), ' ');
    for (size_t i = 0; i < LESSER(distances.count, zones->list.count); i++) {
        struct tree *cost = tree_append_map(arena, tree_ensure(arena, out, "costs", TREE_LIST));
        const char *value = number(arena, sysroot_number(distances.items[i], 0));
        tree_set_text(arena, cost, "name", zone_name(arena, &zones->list.items[i]));
        tree_set(cost, "value", tree_new(arena, TREE_NUMBER, value, 0));
    }
}

static int compare_resources(const void *a, const void *b)
{
    return strcmp(((const struct zone_amounts *)a)->name, ((const struct zone_amounts *)b)->name);
}

static void describe_resources(struct arena *arena, struct zone *zone, struct tree *out)
{
    SORT(zone->resources, compare_resources);
    FOR_EACH (resource, zone->resources) {
        struct tree *item = tree_append_map(arena, tree_ensure(arena, out, "resources", TREE_LIST));
        tree_set_text(arena, item, "allocatable", number(arena, resource->allocatable));
        tree_set_text(arena, item, "available", number(arena, resource->available));
        tree_set_text(arena, item, "capacity",
                      number(arena, GREATER(resource->capacity, resource->offered)));
        tree_set_text(arena, item, "name", resource->name);
    }
}

/* Keys are in the alphabet's order, as the API server returns them. */
struct tree *zones_describe(struct zones *zones)
{
    struct arena *arena = zones->root.arena;
    struct tree *list = tree_new(arena, TREE_LIST, NULL, 0);
    FOR_EACH (zone, zones->list) {
        struct tree *out = tree_append_map(arena, list);
        describe_costs(zones, zone, out);
        tree_set_text(arena, out, "name", zone_name(arena, zone));
        describe_resources(arena, zone, out);
        tree_set_text(arena, out, "type", "Node");
    }
    return list;
}

void zones_free(struct zones *zones)
{
    FOR_EACH (zone, zones->list)
        VEC_FREE(zone->resources);
    VEC_FREE(zones->list);
    map_free(&zones->taken);
}
