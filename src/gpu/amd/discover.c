#include <ctype.h>
#include <inttypes.h>

#include "gpu/amd/amd.h"
#include "gpu/pci.h"
#include "gpu/prepare.h"

#define PLATFORM_DEVICES "/sys/devices/platform"

enum {
    PCI_VENDOR = 0x1002,
    LINK_XGMI = 11,
    PARTITION_BITS = 7, /* of a location_id */

    /* The costs of AMD's own plugin, turned round. */
    OVER_XGMI = 30,
    SAME_NUMA_NODE = 10,
};

int64_t amd_property(const char *properties, const char *key)
{
    return sysroot_number(sysroot_field(properties, key), 0);
}

const char *amd_read(const struct gpu_set *set, struct arena *arena, size_t card, const char *name)
{
    const char *directory = ((const struct amd *)set->state)->directories[card];
    return directory
               ? sysroot_read((struct sysroot){set->root.path, arena}, "%s/%s", directory, name)
               : NULL;
}

static const char *find_directory(struct gpu_set *set, const char *bus_id)
{
    for (const char *const *parent = WORDS(PCI_DEVICES, "/sys/module/amdgpu/drivers/pci:amdgpu");
         *parent; parent++)
        if (sysroot_has(set->root, "%s/%s", *parent, bus_id))
            return gpu_text(set, "%s/%s", *parent, bus_id);
    return NULL;
}

/* Finds the card that the node is part of, or adds it. A virtual function is a card of its own. */
static size_t find_card(struct gpu_set *set, struct amd_device *device)
{
    struct amd *amd = set->state;
    int64_t location = amd_property(device->properties, "location_id");
    const char *slot =
        gpu_text(set, "%04x:%02x:%02x.", (unsigned)amd_property(device->properties, "domain"),
                 (unsigned)(location >> 8 & 0xff), (unsigned)(location >> 3 & 0x1f));
    const char *exact = gpu_text(set, "%s%d", slot, (int)(location & PARTITION_BITS));
    bool is_function = sysroot_has(set->root, PCI_DEVICES "/%s/drm", exact);
    const char *bus_id = is_function ? exact : gpu_text(set, "%s0", slot);
    device->partition = is_function ? 0 : (int)(location & PARTITION_BITS);
    for (size_t card = 0; card < set->cards.count; card++)
        if (text_equal(set->cards.items[card].bus_id, bus_id))
            return card;

    size_t card = set->cards.count;
    amd->directories[card] = find_directory(set, bus_id);
    uint64_t unique =
        strtoull(text_or(sysroot_field(device->properties, "unique_id"), "0"), NULL, 10);
    const char *uuid = gpu_text(set, "GPU-%016" PRIx64, unique);
    bool is_unique = unique != 0;
    FOR_EACH (other, set->cards)
        is_unique &= !text_equal(other->uuid, uuid);
    const char *model = text_or(
        amd_read(set, &set->arena, card, "product_name"),
        gpu_text(set, "AMD GPU %04x", (unsigned)amd_property(device->properties, "device_id")));
    int64_t numa = sysroot_number(amd_read(set, &set->arena, card, "numa_node"), NO_NUMA_NODE);
    VEC_PUSH(set->cards,
             (struct gpu_card){is_unique ? uuid : gpu_text(set, "GPU-%s", bus_id), model, bus_id,
                               (int)card, (int)GREATER(numa, NO_NUMA_NODE)});
    return card;
}

/* Further partitions are platform devices, which only their render node ties to the card. */
static const char *find_platform_device(struct gpu_set *set, struct texts names, const char *render)
{
    FOR_EACH (name, names)
        if (text_starts_with(*name, "amdgpu_xcp") &&
            sysroot_has(set->root, PLATFORM_DEVICES "/%s/drm/%s", *name, render))
            return *name;
    return NULL;
}

static const char *find_card_node(struct gpu_set *set, const char *directory)
{
    struct texts names =
        directory ? sysroot_list(set->root, "%s/drm", directory) : (struct texts){0};
    FOR_EACH (name, names)
        if (text_starts_with(*name, "card"))
            return gpu_text(set, "/dev/dri/%s", *name);
    return NULL;
}

const char *amd_read_mode(struct gpu_set *set, size_t card, const char *name)
{
    char *mode = gpu_text(set, "%s", text_or(amd_read(set, &set->arena, card, name), "none"));
    for (char *c = mode; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return mode;
}

/* RDNA has its units in pairs, and a mask's bits go round the dies, each of which needs some. */
static struct gpu_compute count_units(const char *properties)
{
    int64_t per_unit = amd_property(properties, "simd_per_cu");
    return (struct gpu_compute){
        per_unit > 0
            ? (int)LESSER(amd_property(properties, "simd_count") / per_unit, GPU_MOST_UNITS)
            : 0,
        (int)GREATER(amd_property(properties, "num_xcc"), 2)};
}

static void add_device(struct gpu_set *set, struct amd_device own, struct texts platform_names)
{
    struct amd *amd = set->state;
    size_t position = find_card(set, &own);
    const struct gpu_card *card = &set->cards.items[position];
    for (size_t i = 0; i < set->devices.count; i++) /* a kernel may give them all one location */
        if (set->devices.items[i].card == position)
            own.partition = GREATER(own.partition, amd->devices[i].partition + 1);
    const char *render =
        gpu_text(set, "renderD%d", (int)amd_property(own.properties, "drm_render_minor"));
    const char *platform = find_platform_device(set, platform_names, render);
    const char *directory = platform        ? gpu_text(set, PLATFORM_DEVICES "/%s", platform)
                            : own.partition ? NULL
                                            : amd->directories[position];
    const char *bank =
        sysroot_read(set->root, KFD_TOPOLOGY "/nodes/%s/mem_banks/0/properties", own.node);

    struct gpu_device device = {
        .id = platform || !own.partition ? text_or(platform, card->bus_id)
                                         : gpu_text(set, "%s-%d", card->bus_id, own.partition),
        .uuid = own.partition ? gpu_text(set, "%s-%d", card->uuid, own.partition) : card->uuid,
        .resource = VENDORS[VENDOR_AMD].count,
        .card = position,
        .memory_mib = amd_property(bank, "size_in_bytes") >> 20,
        .compute = count_units(own.properties),
    };
    gpu_set_nodes(set, &device,
                  WORDS(gpu_text(set, "/dev/dri/%s", render), find_card_node(set, directory)));
    gpu_add_metric_labels(&device,
                          WORDS("gpu_id", gpu_text(set, "%zu", set->devices.count), "gpu_uuid",
                                device.uuid, "card_model", card->model, "serial_number",
                                text_or(amd_read(set, &set->arena, position, "serial_number"), ""),
                                "gpu_partition_id", gpu_text(set, "%d", own.partition),
                                "gpu_compute_partition_type",
                                amd_read_mode(set, position, "current_compute_partition"),
                                "gpu_memory_partition_type",
                                amd_read_mode(set, position, "current_memory_partition")));
    amd->devices[set->devices.count] = own;
    VEC_PUSH(set->devices, device);
}

/* Where KFD does not say, a device has its part of the card's. */
static void divide_memory(struct gpu_set *set)
{
    FOR_EACH (device, set->devices) {
        int64_t sharers = 1;
        FOR_EACH (other, set->devices)
            sharers += other != device && other->card == device->card;
        if (device->memory_mib == 0)
            device->memory_mib =
                (sysroot_number(amd_read(set, &set->arena, device->card, "mem_info_vram_total"),
                                0) >>
                 20) /
                sharers;
    }
}

static void add_links(struct gpu_set *set, size_t device)
{
    const struct amd *amd = set->state;
    const char *directory =
        gpu_text(set, KFD_TOPOLOGY "/nodes/%s/io_links", amd->devices[device].node);
    struct texts names = sysroot_list(set->root, "%s", directory);
    FOR_EACH (name, names) {
        const char *link = sysroot_read(set->root, "%s/%s/properties", directory, *name);
        for (size_t other = 0;
             other < set->devices.count && amd_property(link, "type") == LINK_XGMI; other++) {
            size_t a = set->devices.items[device].card, b = set->devices.items[other].card;
            if (sysroot_number(amd->devices[other].node, -1) == amd_property(link, "node_to"))
                *gpu_closeness(set, a, b) = *gpu_closeness(set, b, a) = OVER_XGMI;
        }
    }
}

static void measure_links(struct gpu_set *set)
{
    const struct amd *amd = set->state;
    size_t count = set->cards.count;
    set->closeness = arena_alloc(&set->arena, count * count, sizeof(*set->closeness));
    for (size_t device = 0; device < set->devices.count; device++)
        if (amd->devices[device].partition == 0)
            add_links(set, device);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            *gpu_closeness(set, a, b) +=
                (set->cards.items[a].numa == set->cards.items[b].numa) * SAME_NUMA_NODE;
}

static void read_topology(struct gpu_set *set)
{
    struct amd *amd = set->state;
    amd->generation = sysroot_read(set->root, KFD_TOPOLOGY "/generation_id");
    struct texts nodes = sysroot_list(set->root, KFD_TOPOLOGY "/nodes");
    struct texts platform_names =
        nodes.count > 0 ? sysroot_list(set->root, PLATFORM_DEVICES) : nodes;
    amd->devices = arena_alloc(&set->arena, nodes.count, sizeof(*amd->devices));
    amd->directories = arena_alloc(&set->arena, nodes.count, sizeof(*amd->directories));
    FOR_EACH (node, nodes) {
        const char *properties =
            sysroot_read(set->root, KFD_TOPOLOGY "/nodes/%s/properties", *node);
        if (amd_property(properties, "simd_count") > 0 &&
            amd_property(properties, "drm_render_minor") > 0)
            add_device(set, (struct amd_device){*node, .properties = properties}, platform_names);
    }
    divide_memory(set);
    measure_links(set);
}

static void discover(struct gpu_set *set, const struct gpu_options *options)
{
    set->state = ARENA_NEW(&set->arena, struct amd);
    struct pci_gpus gpus = pci_list_gpus(set->root, PCI_VENDOR);
    read_topology(set);
    if (gpus.count == 0 && set->cards.count == 0)
        return;

    pci_check(set, gpus, "amdgpu");
    if (checks_allow(&set->checks) && set->cards.count == 0)
        gpu_check(set, STAGE_KERNEL_MODULE, CHECK_FAILED,
                  "See dmesg: the driver may be too old for these cards, or lack their firmware.",
                  "amdgpu has made no card ready for compute (KFD lists none)");
    if (!checks_allow(&set->checks))
        return;

    VEC_PUSH(set->common_nodes, "/dev/kfd");
    gpu_check_nodes(set, "See that udev runs on the node, and that the agent has the host's /dev.");
    gpu_check(set, STAGE_LIBRARY, CHECK_PASSED, NULL,
              "none is needed: ROCm's libraries come with each image");
    amd_make_labels(set);
    if (options->may_prepare)
        prepare_links(set);
}

const struct gpu_backend GPU_AMD = {
    .vendor = VENDOR_AMD,
    .title = "AMD",
    .metrics = AMD_METRICS,
    .health_metric = "gpu_health",
    .count_metric = "gpu_nodes_total",
    .used_mib_metric = "gpu_used_vram",
    .busy_metric = "gpu_gfx_activity",
    .host_labels = WORDS("hostname"),
    .discover = discover,
    .probe = amd_probe,
};
