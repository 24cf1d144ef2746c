/* The labels of GPU Feature Discovery. */
#include <inttypes.h>

#include "gpu/nvidia/nvidia.h"
#include "gpu/pci.h"

#define PREFIX "nvidia.com/"

enum {
    CLASS_VGA = 0x0300,
    CLASS_3D = 0x0302
};

static const char *yes_or_no(bool truth)
{
    return truth ? "true" : "false";
}

static const char *family_of(int major, int minor)
{
    /* clang-format off */
    static const struct {
        int major, least_minor;
        const char *name;
    } families[] = {
        {3, 0, "kepler"}, {5, 0, "maxwell"}, {6, 0, "pascal"}, {7, 5, "turing"}, {7, 0, "volta"},
        {8, 9, "ada-lovelace"}, {8, 0, "ampere"}, {9, 0, "hopper"}, {10, 0, "blackwell"},
        {12, 0, "blackwell"}, {13, 0, "rubin"}};
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i].major == major && minor >= families[i].least_minor)
            return families[i].name;
    return "undefined";
}

static void label_versions(struct gpu_set *set)
{
    const struct nvidia *nvidia = set->state;
    static const char *const names[][2] = {
        {"major", "major"}, {"minor", "minor"}, {"revision", "rev"}};
    struct texts parts = text_split(&set->arena, nvidia->version, '.');
    gpu_label(set, PREFIX "cuda.driver-version.full", "%s", nvidia->version);
    for (size_t i = 0; i < LESSER(parts.count, COUNT_OF(names)); i++) {
        gpu_label(set, gpu_text(set, PREFIX "cuda.driver-version.%s", names[i][0]), "%s",
                  parts.items[i]);
        gpu_label(set, gpu_text(set, PREFIX "cuda.driver.%s", names[i][1]), "%s", parts.items[i]);
    }

    int cuda; /* the _v2 call would need libcuda on the loader's path */
    if (NVML(nvidia, SystemGetCudaDriverVersion, &cuda) != NV_SUCCESS)
        return;
    int major = cuda / 1000, minor = cuda % 1000 / 10;
    gpu_label(set, PREFIX "cuda.runtime-version.full", "%d.%d", major, minor);
    for (const char *const *stem = WORDS("cuda.runtime-version", "cuda.runtime"); *stem; stem++) {
        gpu_label(set, gpu_text(set, PREFIX "%s.major", *stem), "%d", major);
        gpu_label(set, gpu_text(set, PREFIX "%s.minor", *stem), "%d", minor);
    }
}

static void label_clique(struct gpu_set *set, nvml_device card)
{
    const struct nvidia *nvidia = set->state;
    nvml_fabric fabric = {.version = NV_FABRIC_V2};
    static const unsigned char none[sizeof(fabric.clusterUuid)];
    if (NVML(nvidia, DeviceGetGpuFabricInfoV, card, &fabric) != NV_SUCCESS ||
        fabric.status != NV_SUCCESS || fabric.state != NV_GPU_FABRIC_STATE_COMPLETED ||
        memcmp(fabric.clusterUuid, none, sizeof(none)) == 0)
        return;
    const char *uuid = "";
    for (size_t i = 0; i < sizeof(none); i++)
        uuid = gpu_text(set, "%s%s%02x", uuid, i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                        fabric.clusterUuid[i]);
    gpu_label(set, PREFIX "gpu.clique", "%s.%u", uuid, fabric.cliqueId);
}

/* Of the node as a whole, for which the first card speaks. */
static void label_node(struct gpu_set *set, const struct gpu_options *options)
{
    const struct nvidia *nvidia = set->state;
    nvml_device first = nvidia->cards.items[0].handle;
    int major, minor;
    if (NVML(nvidia, DeviceGetCudaComputeCapability, first, &major, &minor) == NV_SUCCESS) {
        gpu_label(set, PREFIX "gpu.compute.major", "%d", major);
        gpu_label(set, PREFIX "gpu.compute.minor", "%d", minor);
        gpu_label(set, PREFIX "gpu.family", "%s", family_of(major, minor));
    }

    bool is_mig_capable = false;
    FOR_EACH (card, nvidia->cards)
        is_mig_capable |= card->is_mig_capable;
    unsigned virtualization = 0;
    NVML(nvidia, DeviceGetVirtualizationMode, first, &virtualization);
    int64_t class =
        sysroot_number(sysroot_read(set->root, PCI_DEVICES "/%s/class", set->cards.items[0].bus_id),
                       0) >>
        8;

    gpu_label(set, PREFIX "gpu.present", "true");
    gpu_label(set, PREFIX "gpu.machine", "%s",
              text_or(sysroot_read(set->root, "/sys/class/dmi/id/product_name"), "unknown"));
    gpu_label(set, PREFIX "gpu.mode", "%s",
              class == CLASS_3D    ? "compute"
              : class == CLASS_VGA ? "graphics"
                                   : "unknown");
    gpu_label(set, PREFIX "mig.capable", "%s", yes_or_no(is_mig_capable));
    gpu_label(set, PREFIX "mig.strategy", "%s", options->hides_profiles ? "single" : "mixed");
    gpu_label(set, PREFIX "mps.capable", "false");
    gpu_label(set, PREFIX "vgpu.present", "%s",
              yes_or_no(virtualization == NV_GPU_VIRTUALIZATION_MODE_VGPU));
    label_clique(set, first);
}

static void label_kind(struct gpu_set *set, const char *resource, const char *product, size_t count,
                       int64_t memory_mib)
{
    gpu_label(set, gpu_text(set, "%s.product", resource), "%s", product);
    gpu_label(set, gpu_text(set, "%s.count", resource), "%zu", count);
    gpu_label(set, gpu_text(set, "%s.memory", resource), "%" PRId64, memory_mib);
    gpu_label(set, gpu_text(set, "%s.replicas", resource), "1");
    gpu_label(set, gpu_text(set, "%s.sharing-strategy", resource), "none");
}

static void label_profile(struct gpu_set *set, size_t position, size_t count)
{
    const struct gpu_device *device = &set->devices.items[position];
    const struct nvidia_device *own = &((const struct nvidia *)set->state)->devices.items[position];
    const nvml_attributes *has = &own->attributes;
    const struct {
        const char *name;
        unsigned value;
    } details[] = {
        {"multiprocessors", has->multiprocessorCount}, {"slices.gi", has->gpuInstanceSliceCount},
        {"slices.ci", has->computeInstanceSliceCount}, {"engines.copy", has->sharedCopyEngineCount},
        {"engines.decoder", has->sharedDecoderCount},  {"engines.encoder", has->sharedEncoderCount},
        {"engines.jpeg", has->sharedJpegCount},        {"engines.ofa", has->sharedOfaCount},
    };
    label_kind(set, device->resource,
               gpu_text(set, "%s-MIG-%s", set->cards.items[device->card].model, own->profile),
               count, device->memory_mib);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        gpu_label(set, gpu_text(set, "%s.%s", device->resource, details[i].name), "%u",
                  details[i].value);
}

void nvidia_make_labels(struct gpu_set *set, const struct gpu_options *options)
{
    const struct nvidia *nvidia = set->state;
    label_versions(set);
    label_node(set, options);

    AUTO_VEC struct text_list labelled = {0};
    for (size_t i = 0; i < set->devices.count; i++) {
        const char *resource = set->devices.items[i].resource;
        if (!nvidia->devices.items[i].profile || text_list_contains(&labelled, resource))
            continue;
        size_t count = 0;
        FOR_EACH (device, set->devices)
            count += text_equal(device->resource, resource);
        label_profile(set, i, count);
        VEC_PUSH(labelled, resource);
    }

    const char *whole = VENDORS[VENDOR_NVIDIA].count;
    if (!text_list_contains(&labelled, whole))
        label_kind(set, whole, set->cards.items[0].model, set->cards.count,
                   nvidia->cards.items[0].memory_mib);
}
