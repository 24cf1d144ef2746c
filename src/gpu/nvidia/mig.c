/* The MIG devices that exist. berth makes none. */
#include "gpu/nvidia/nvidia.h"
#include "gpu/prepare.h"

enum {
    MOST_MIG_DEVICES = 64
};

static unsigned count_places(const struct nvidia *nvidia, nvml_device card)
{
    unsigned count = 0;
    NVML(nvidia, DeviceGetMaxMigDeviceCount, card, &count);
    return LESSER(count, MOST_MIG_DEVICES);
}

const char *nvidia_describe_layout(const struct nvidia *nvidia, nvml_device handle,
                                   struct arena *arena)
{
    unsigned mode = 0, pending, code = NVML(nvidia, DeviceGetMigMode, handle, &mode, &pending);
    if (code != NV_SUCCESS)
        return NULL;
    const char *layout = mode ? "partitioned" : "whole";
    for (unsigned place = 0, count = mode ? count_places(nvidia, handle) : 0; place < count;
         place++) {
        nvml_device device;
        char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE];
        if (NVML(nvidia, DeviceGetMigDeviceHandleByIndex, handle, place, &device) == NV_SUCCESS &&
            NVML(nvidia, DeviceGetUUID, device, uuid, sizeof(uuid)) == NV_SUCCESS)
            layout = arena_printf(arena, "%s %s", layout, uuid);
    }
    return layout;
}

/* The gigabytes are nominal: whole eighths of the card's. */
static const char *name_profile(struct gpu_set *set, const nvml_attributes *attributes,
                                int64_t card_mib, const char *model)
{
    int64_t eighths = ((int64_t)attributes->memorySizeMB * 8 + card_mib - 1) / GREATER(card_mib, 1);
    int64_t gigabytes = (eighths * ((card_mib + 1023) / 1024) + 4) / 8;
    unsigned slices = attributes->gpuInstanceSliceCount,
             compute = attributes->computeInstanceSliceCount;
    const char *extras = strchr(model, '+');
    return gpu_text(set, "%s%ug.%dgb%s%s", compute == slices ? "" : gpu_text(set, "%uc.", compute),
                    slices, (int)gigabytes, extras ? "." : "", extras ? extras + 1 : "");
}

/* The node that grants access to an instance, such as "gpu0/gi1". */
static const char *find_capability(struct gpu_set *set, const char *minors, const char *instance,
                                   const struct gpu_options *options)
{
    int64_t minor = sysroot_number(sysroot_field(minors, gpu_text(set, "%s/access", instance)), -1);
    if (minor < 0)
        return gpu_text(set, "/dev/nvidia-caps/(that of %s)", instance);
    const char *path = gpu_text(set, "/dev/nvidia-caps/nvidia-cap%d", (int)minor);
    if (options->may_prepare)
        prepare_node(set, path, WORDS("nvidia-caps"), (unsigned)minor);
    return path;
}

void nvidia_add_mig_devices(struct gpu_set *set, size_t card, const struct gpu_device *whole,
                            const struct gpu_options *options)
{
    struct nvidia *nvidia = set->state;
    const struct nvidia_card *parent = &nvidia->cards.items[card];
    const char *minors = sysroot_read(set->root, "/proc/driver/nvidia-caps/mig-minors");
    size_t before = set->devices.count;
    for (unsigned place = 0, count = count_places(nvidia, parent->handle); place < count; place++) {
        struct nvidia_device own = {0};
        char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE], model[NV_DEVICE_UUID_V2_BUFFER_SIZE] = "";
        unsigned instance, compute;
        if (NVML(nvidia, DeviceGetMigDeviceHandleByIndex, parent->handle, place, &own.handle))
            continue;
        if (NVML(nvidia, DeviceGetUUID, own.handle, uuid, sizeof(uuid)) ||
            NVML(nvidia, DeviceGetGpuInstanceId, own.handle, &instance) ||
            NVML(nvidia, DeviceGetComputeInstanceId, own.handle, &compute) ||
            NVML(nvidia, DeviceGetAttributes_v2, own.handle, &own.attributes)) {
            set->is_provisional = true;
            gpu_check(set, STAGE_LIBRARY, CHECK_WARNING, "See what nvidia-smi says on the node.",
                      "the driver does not describe MIG device %u of card %d", place,
                      set->cards.items[card].index);
            continue;
        }
        NVML(nvidia, DeviceGetName, own.handle, model, sizeof(model));
        own.profile = name_profile(set, &own.attributes, parent->memory_mib, model);

        struct gpu_device device = *whole;
        device.id = device.uuid = gpu_text(set, "%s", uuid);
        device.memory_mib = (int64_t)own.attributes.memorySizeMB;
        if (!options->hides_profiles)
            device.resource = gpu_text(set, "nvidia.com/mig-%s", own.profile);
        const char *outer = gpu_text(set, "gpu%u/gi%u", parent->minor, instance);
        gpu_set_nodes(
            set, &device,
            WORDS(whole->nodes.items[0], find_capability(set, minors, outer, options),
                  find_capability(set, minors, gpu_text(set, "%s/ci%u", outer, compute), options)));
        gpu_add_metric_labels(&device, WORDS("GPU_I_PROFILE", own.profile, "GPU_I_ID",
                                             gpu_text(set, "%u", instance)));
        if (own.attributes.computeInstanceSliceCount != own.attributes.gpuInstanceSliceCount)
            gpu_add_metric_labels(&device, WORDS("GPU_CI_ID", gpu_text(set, "%u", compute)));
        VEC_PUSH(set->devices, device);
        VEC_PUSH(nvidia->devices, own);
    }
    if (set->devices.count == before)
        gpu_check(set, STAGE_LIBRARY, CHECK_WARNING,
                  "Create instances on it with nvidia-smi mig, or turn MIG off.",
                  "card %d is in MIG mode and has no instances, so nothing of it is offered",
                  set->cards.items[card].index);
}
