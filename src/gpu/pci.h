/* GPUs as the PCI bus shows them, whatever their driver's state. */
#pragma once

#include "gpu/gpu.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

struct pci_gpu {
    const char *bus_id;
    const char *driver; /* that is bound to it, or NULL */
    bool is_vga;
};

struct pci_gpus {
    struct pci_gpu *items;
    size_t count;
};

/* Whether it is set aside for virtual machines. */
bool pci_is_passed_through(struct sysroot root, const char *bus_id);

/* That vendor's display controllers and accelerators, but for those. */
struct pci_gpus pci_list_gpus(struct sysroot root, int vendor_id);

int pci_numa_node(struct sysroot root, const char *bus_id);

/* The first two stages, once discovery has found what cards it can. */
void pci_check(struct gpu_set *set, struct pci_gpus gpus, const char *module);
