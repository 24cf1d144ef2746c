/* The labels of AMD's node labeller. */
#include <ctype.h>
#include <inttypes.h>

#include "gpu/amd/amd.h"

typedef const char *trait_reader(struct gpu_set *set, const struct gpu_device *device,
                                 const char *properties);

static const char *read_device_id(struct gpu_set *set, const struct gpu_device *device,
                                  const char *properties)
{
    (void)device;
    return gpu_text(set, "%04x", (unsigned)amd_property(properties, "device_id"));
}

static const char *read_product(struct gpu_set *set, const struct gpu_device *device,
                                const char *properties)
{
    (void)properties;
    const char *name = text_or(amd_read(set, &set->arena, device->card, "product_name"), "");
    char *value = arena_alloc(&set->arena, strlen(name) + 1, 1), *end = value;
    for (; *name; name++)
        if (isalnum((unsigned char)*name) || strchr(" -_.", *name))
            *end++ = (char)(*name == ' ' ? '_' : *name);
    return value;
}

/* libdrm's family, which for these generations follows from the instruction set. */
static const char *read_family(struct gpu_set *set, const struct gpu_device *device,
                               const char *properties)
{
    (void)set, (void)device;
    int64_t target = amd_property(properties, "gfx_target_version");
    if (target == 90000 || target == 90004 || (target >= 90006 && target <= 90010) ||
        (target >= 90400 && target < 100000))
        return "AI";
    if (target >= 100100 && target <= 100302)
        return "NV";
    return target >= 110000 && target <= 110002 ? "GC_11_0_0" : NULL;
}

static const char *read_memory(struct gpu_set *set, const struct gpu_device *device,
                               const char *properties)
{
    (void)properties;
    return device->memory_mib > 0 ? gpu_text(set, "%" PRId64 "G", (device->memory_mib + 512) / 1024)
                                  : NULL;
}

static const char *read_simds(struct gpu_set *set, const struct gpu_device *device,
                              const char *properties)
{
    (void)device;
    return gpu_text(set, "%" PRId64, amd_property(properties, "simd_count"));
}

static const char *read_units(struct gpu_set *set, const struct gpu_device *device,
                              const char *properties)
{
    (void)device;
    return gpu_text(set, "%" PRId64,
                    amd_property(properties, "simd_count") /
                        GREATER(amd_property(properties, "simd_per_cu"), 1));
}

/* One value is the label's own. Several become parts of keys, with their counts as values. */
static void label_trait(struct gpu_set *set, const char *name, trait_reader *read)
{
    const struct amd *amd = set->state;
    AUTO_VEC struct text_list all = {0}, distinct = {0};
    for (size_t i = 0; i < set->devices.count; i++) {
        const char *value =
            text_or(read(set, &set->devices.items[i], amd->devices[i].properties), NULL);
        if (value) {
            VEC_PUSH(all, value);
            text_list_add_once(&distinct, value);
        }
    }
    FOR_EACH (value, distinct) {
        size_t count = 0;
        FOR_EACH (each, all)
            count += text_equal(*each, *value);
        gpu_label(set, gpu_text(set, "beta.amd.com/gpu.%s.%s", name, *value), "%zu", count);
        if (distinct.count > 1) {
            gpu_label(set, gpu_text(set, "amd.com/gpu.%s.%s", name, *value), "%zu", count);
        } else {
            gpu_label(set, gpu_text(set, "amd.com/gpu.%s", name), "%s", *value);
            gpu_label(set, gpu_text(set, "beta.amd.com/gpu.%s", name), "%s", *value);
        }
    }
}

/* The labeller spells these with "gpu.", and AMD's operator without. */
static void label_twice(struct gpu_set *set, const char *name, const char *value)
{
    gpu_label(set, gpu_text(set, "amd.com/gpu.%s", name), "%s", value);
    gpu_label(set, gpu_text(set, "amd.com/%s", name), "%s", value);
}

static void label_partitioning(struct gpu_set *set)
{
    const char *common = NULL;
    for (size_t card = 0; card < set->cards.count; card++) {
        const char *mode =
            gpu_text(set, "%s_%s", amd_read_mode(set, card, "current_compute_partition"),
                     amd_read_mode(set, card, "current_memory_partition"));
        common = card == 0 || text_equal(mode, common) ? mode : NULL;
    }
    if (common && !strstr(common, "none"))
        label_twice(set, "compute-memory-partition", common);
    label_twice(set, "compute-partitioning-supported",
                amd_read(set, &set->arena, 0, "available_compute_partition") ? "true" : "false");
    label_twice(set, "memory-partitioning-supported",
                amd_read(set, &set->arena, 0, "available_memory_partition") ? "true" : "false");
}

void amd_make_labels(struct gpu_set *set)
{
    label_trait(set, "device-id", read_device_id);
    label_trait(set, "product-name", read_product);
    label_trait(set, "family", read_family);
    label_trait(set, "vram", read_memory);
    label_trait(set, "simd-count", read_simds);
    label_trait(set, "cu-count", read_units);
    label_partitioning(set);
    gpu_label(set, "amd.com/gpu.driver-version", "%s",
              text_or(sysroot_read(set->root, "/sys/module/amdgpu/version"), ""));
    gpu_label(set, "amd.com/gpu.driver-src-version", "%s",
              text_or(sysroot_read(set->root, "/sys/module/amdgpu/srcversion"), ""));
}
