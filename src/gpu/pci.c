#include "gpu/pci.h"

enum {
    CLASS_DISPLAY = 0x03,
    CLASS_ACCELERATOR = 0x12,
    SUBCLASS_VGA = 0x0300,
};

bool pci_is_passed_through(struct sysroot root, const char *bus_id)
{
    return text_mentions(sysroot_link_name(root, PCI_DEVICES "/%s/driver", bus_id), "vfio");
}

struct pci_gpus pci_list_gpus(struct sysroot root, int vendor_id)
{
    AUTO_VEC VEC(struct pci_gpu) found = {0};
    struct texts names = sysroot_list(root, PCI_DEVICES);
    FOR_EACH (name, names) {
        if (sysroot_number(sysroot_read(root, PCI_DEVICES "/%s/vendor", *name), 0) != vendor_id)
            continue;
        int64_t class = sysroot_number(sysroot_read(root, PCI_DEVICES "/%s/class", *name), 0) >> 8;
        const char *driver = sysroot_link_name(root, PCI_DEVICES "/%s/driver", *name);

        /* What `radeon` drives is too old to compute on, and is often a server's console. */
        if ((class >> 8 == CLASS_DISPLAY || class >> 8 == CLASS_ACCELERATOR) &&
            !text_equal(driver, "radeon") && !pci_is_passed_through(root, *name))
            VEC_PUSH(found, (struct pci_gpu){*name, driver, class == SUBCLASS_VGA});
    }
    struct pci_gpus gpus;
    SPAN_COPY(root.arena, gpus, found);
    return gpus;
}

int pci_numa_node(struct sysroot root, const char *bus_id)
{
    int64_t node =
        sysroot_number(sysroot_read(root, PCI_DEVICES "/%s/numa_node", bus_id), NO_NUMA_NODE);
    return node >= 0 && node <= INT16_MAX ? (int)node : NO_NUMA_NODE;
}

static bool was_discovered(const struct gpu_set *set, const char *bus_id)
{
    FOR_EACH (card, set->cards)
        if (text_equal(card->bus_id, bus_id))
            return true;
    return false;
}

static void check_module(struct gpu_set *set, struct pci_gpus gpus, const char *module)
{
    bool any_is_ours = set->cards.count > 0;
    const char *rival = NULL;
    FOR_EACH (gpu, gpus) {
        any_is_ours |= text_equal(gpu->driver, module);
        rival = text_or(rival, gpu->driver);
    }

    if (!any_is_ours && rival)
        gpu_check(set, STAGE_KERNEL_MODULE, CHECK_FAILED,
                  gpu_text(set,
                           "Keep %s off them (`blacklist %s` in /etc/modprobe.d), rebuild the "
                           "initramfs and reboot.",
                           rival, rival),
                  "the cards are bound to %s, not %s", rival, module);
    else if (set->cards.count == 0 && !sysroot_has(set->root, "/sys/module/%s", module))
        gpu_check(
            set, STAGE_KERNEL_MODULE, CHECK_FAILED,
            gpu_text(set,
                     "Install the driver and run `modprobe %s`; if that fails, dmesg says why.",
                     module),
            "the kernel module %s is not loaded", module);
    else
        gpu_check(set, STAGE_KERNEL_MODULE, CHECK_PASSED, NULL, "%s is loaded", module);
}

void pci_check(struct gpu_set *set, struct pci_gpus gpus, const char *module)
{
    size_t count = GREATER(gpus.count, set->cards.count);
    gpu_check(set, STAGE_PCI_DEVICE, CHECK_PASSED, NULL, "%zu card%s", count,
              plural((int64_t)count));
    check_module(set, gpus, module);

    set->may_be_for_display = true;
    FOR_EACH (gpu, gpus) {
        set->may_be_for_display &= gpu->is_vga;
        if (set->cards.count == 0 || was_discovered(set, gpu->bus_id) ||
            (gpu->driver && !text_equal(gpu->driver, module)))
            continue;
        set->is_provisional = true;
        gpu_check(set, STAGE_KERNEL_MODULE, CHECK_WARNING,
                  "See dmesg; then power-cycle the node, and reseat or replace the card.",
                  "the driver does not report the card at %s", gpu->bus_id);
    }
}
