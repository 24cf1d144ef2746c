#include "gpu/nvidia/nvidia.h"
#include "gpu/pci.h"
#include "gpu/prepare.h"

#define CONTROL_NODE "/dev/nvidiactl"
#define MEMORY_NODE "/dev/nvidia-uvm"
#define MAIN_DRIVER WORDS("nvidia", "nvidia-frontend")

enum {
    PCI_VENDOR = 0x10de,
    CONTROL_MINOR = 255
};

/* False if a call fails. A guess could offer the card with no memory, or under another's node. */
static bool read_card(const struct nvidia *nvidia, struct nvidia_card *card, nvml_pci *pci)
{
    nvml_memory memory = {0};
    nvml_memory_v2 memory_v2 = {.version = NV_MEMORY_V2};
    unsigned mode = 0, pending, code = NVML(nvidia, DeviceGetMemoryInfo, card->handle, &memory);
    if (code != NV_SUCCESS)
        code = NVML(nvidia, DeviceGetMemoryInfo_v2, card->handle, &memory_v2);
    card->memory_mib = (int64_t)(GREATER(memory.total, memory_v2.total) >> 20);

    unsigned mig_code = NVML(nvidia, DeviceGetMigMode, card->handle, &mode, &pending);
    card->is_mig_capable = mig_code == NV_SUCCESS;
    card->is_partitioned = mode != 0;
    return !nvml_has_failed(code) && !nvml_has_failed(mig_code) &&
           !nvml_has_failed(NVML(nvidia, DeviceGetPciInfo_v3, card->handle, pci)) &&
           !nvml_has_failed(NVML(nvidia, DeviceGetMinorNumber, card->handle, &card->minor));
}

static void add_card(struct gpu_set *set, unsigned index, const struct gpu_options *options)
{
    struct nvidia *nvidia = set->state;
    struct nvidia_card card = {.minor = index}; /* where the driver has no such numbers */
    nvml_pci pci = {0};
    char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE], model[NV_DEVICE_UUID_V2_BUFFER_SIZE] = "";
    if (NVML(nvidia, DeviceGetHandleByIndex_v2, index, &card.handle) != NV_SUCCESS ||
        NVML(nvidia, DeviceGetUUID, card.handle, uuid, sizeof(uuid)) != NV_SUCCESS ||
        nvml_has_failed(NVML(nvidia, DeviceGetName, card.handle, model, sizeof(model))) ||
        !read_card(nvidia, &card, &pci)) {
        set->is_provisional = true;
        return;
    }
    card.layout = nvidia_describe_layout(nvidia, card.handle, &set->arena);

    const char *bus_id = nvidia_bus_id(set, &pci),
               *node = gpu_text(set, "/dev/nvidia%u", card.minor);
    struct gpu_card common = {gpu_text(set, "%s", uuid), gpu_text(set, "%s", model), bus_id,
                              (int)index, pci_numa_node(set->root, bus_id)};
    struct gpu_device device = {common.uuid, common.uuid, VENDORS[VENDOR_NVIDIA].count,
                                set->cards.count, .memory_mib = card.memory_mib};
    gpu_set_nodes(set, &device, WORDS(node));
    gpu_add_metric_labels(&device, WORDS("gpu", gpu_text(set, "%u", index), "UUID", common.uuid,
                                         "pci_bus_id", gpu_text(set, "%.32s", pci.busId), "device",
                                         basename(node), "modelName", common.model,
                                         "DCGM_FI_DRIVER_VERSION", nvidia->version));
    VEC_PUSH(set->cards, common);
    VEC_PUSH(nvidia->cards, card);
    if (options->may_prepare)
        prepare_node(set, node, MAIN_DRIVER, card.minor);

    if (card.is_partitioned) {
        nvidia_add_mig_devices(set, device.card, &device, options);
    } else {
        VEC_PUSH(set->devices, device);
        VEC_PUSH(nvidia->devices, (struct nvidia_device){.handle = card.handle});
    }
}

/* After a boot nothing has yet loaded what CUDA needs, and a container cannot. */
static void prepare_host(struct gpu_set *set, const struct gpu_options *options)
{
    const struct nvidia *nvidia = set->state;
    if (options->may_load_modules && nvidia->library_path && !*nvidia->driver_root) {
        prepare_module(set, "nvidia");
        prepare_module(set, "nvidia_uvm");
    }
    prepare_node(set, CONTROL_NODE, MAIN_DRIVER, CONTROL_MINOR);
    prepare_node(set, MEMORY_NODE, WORDS("nvidia-uvm"), 0);
    prepare_node(set, "/dev/nvidia-uvm-tools", WORDS("nvidia-uvm"), 1);
}

static void check_nodes(struct gpu_set *set)
{
    VEC_PUSH(set->common_nodes, CONTROL_NODE);
    for (const char *const *node =
             WORDS(MEMORY_NODE, "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset");
         *node; node++)
        if (sysroot_has(set->root, "%s%s", set->dev_root, *node))
            VEC_PUSH(set->common_nodes, *node);
    gpu_check_nodes(set, "Run `nvidia-modprobe -u -c 0` on the node, or run the agent privileged "
                         "so that it makes them.");
    if (set->cards.count > 0 && !sysroot_has(set->root, "%s" MEMORY_NODE, set->dev_root)) {
        set->is_provisional = true;
        gpu_check(set, STAGE_DEVICE_NODES, CHECK_WARNING, "Run `modprobe nvidia_uvm` on the node.",
                  MEMORY_NODE " is missing, and CUDA needs it");
    }
}

static struct check read_cards(struct gpu_set *set, const struct gpu_options *options)
{
    struct nvidia *nvidia = set->state;
    struct check failure;
    if (!nvidia_open(set, &failure))
        return failure;

    unsigned count = 0;
    NVML(nvidia, DeviceGetCount_v2, &count);
    for (unsigned index = 0; index < count; index++)
        add_card(set, index, options);
    if (set->cards.count == 0)
        return (struct check){STAGE_LIBRARY, CHECK_FAILED, "the driver reports no card",
                              "See what nvidia-smi and dmesg say on the node."};

    nvidia_measure_links(set);
    nvidia_make_labels(set, options);
    nvidia_find_mounts(set);
    nvidia_subscribe(set);
    return (struct check){STAGE_LIBRARY, CHECK_PASSED,
                          .message = gpu_text(set, "%s matches driver %s",
                                              text_or(nvidia->library_path, "libnvidia-ml.so.1"),
                                              nvidia->version)};
}

static void discover(struct gpu_set *set, const struct gpu_options *options)
{
    struct nvidia *nvidia = set->state = ARENA_NEW(&set->arena, struct nvidia);
    struct pci_gpus gpus = pci_list_gpus(set->root, PCI_VENDOR);
    if (gpus.count == 0 && sysroot_list(set->root, PCI_DEVICES).count > 0 &&
        !nvidia_module_version(set->root))
        return;

    nvidia_locate_driver(set);
    if (sysroot_has(set->root, "%s" CONTROL_NODE, nvidia->driver_root))
        set->dev_root = nvidia->driver_root;
    if (options->may_prepare && gpus.count > 0)
        prepare_host(set, options);
    nvidia->module_version = nvidia_module_version(set->root);

    struct check library = read_cards(set, options);
    if (gpus.count == 0 && set->cards.count == 0)
        return;
    pci_check(set, gpus, "nvidia");
    if (!checks_allow(&set->checks))
        return;
    check_nodes(set);
    gpu_check(set, library.stage, library.status, library.fix, "%s", library.message);
    if (options->may_prepare)
        prepare_links(set);
}

static void release(struct gpu_set *set)
{
    nvidia_close(set->state);
}

const struct gpu_backend GPU_NVIDIA = {
    .vendor = VENDOR_NVIDIA,
    .title = "NVIDIA",
    .metrics = NVIDIA_METRICS,
    .last_event_metric = "DCGM_FI_DEV_XID_ERRORS",
    .used_mib_metric = "DCGM_FI_DEV_FB_USED",
    .busy_metric = "DCGM_FI_DEV_GPU_UTIL",
    .context_mib = 1024,
    .host_labels = WORDS("Hostname", "hostname"), /* dcgm-exporter has had both */
    .visibility_variable = "NVIDIA_VISIBLE_DEVICES",
    .discover = discover,
    .release = release,
    .probe = nvidia_probe,
    .await_event = nvidia_await_event,
};
