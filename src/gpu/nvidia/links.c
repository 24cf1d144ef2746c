/* How close two cards are, by the scores of NVIDIA's own plugin. */
#include <ctype.h>

#include "gpu/nvidia/nvidia.h"

enum {
    PER_NVLINK = 100,
    FARTHEST_ON_PCIE = 10
};

/* As sysfs spells it: in lower case, with four digits of domain where they are enough. */
const char *nvidia_bus_id(struct gpu_set *set, const nvml_pci *pci)
{
    char *id = gpu_text(set, "%.32s", pci->busId);
    for (char *c = id; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    while (*id == '0' && strcspn(id, ":") > 4)
        id++;
    return id;
}

static void add_nvlinks(struct gpu_set *set, size_t card, int *ret_to_switches)
{
    const struct nvidia *nvidia = set->state;
    nvml_device handle = nvidia->cards.items[card].handle;
    for (unsigned link = 0; link < NV_NVLINK_MAX_LINKS; link++) {
        unsigned is_up = 0, type = 0;
        nvml_pci pci = {0};
        if (NVML(nvidia, DeviceGetNvLinkState, handle, link, &is_up) != NV_SUCCESS || !is_up)
            continue;
        NVML(nvidia, DeviceGetNvLinkRemoteDeviceType, handle, link, &type);
        *ret_to_switches += type == NV_NVLINK_DEVICE_TYPE_SWITCH;
        if (NVML(nvidia, DeviceGetNvLinkRemotePciInfo_v2, handle, link, &pci) != NV_SUCCESS)
            continue;
        const char *bus_id = nvidia_bus_id(set, &pci);
        for (size_t other = 0; other < set->cards.count; other++)
            *gpu_closeness(set, card, other) +=
                text_equal(set->cards.items[other].bus_id, bus_id) * PER_NVLINK;
    }
}

void nvidia_measure_links(struct gpu_set *set)
{
    const struct nvidia *nvidia = set->state;
    size_t count = set->cards.count;
    int *to_switches = arena_alloc(&set->arena, count, sizeof(*to_switches));
    set->closeness = arena_alloc(&set->arena, count * count, sizeof(*set->closeness));
    for (size_t card = 0; card < count; card++)
        add_nvlinks(set, card, &to_switches[card]);

    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < a; b++) {
            nvml_device first = nvidia->cards.items[a].handle,
                        second = nvidia->cards.items[b].handle;
            unsigned level = NV_TOPOLOGY_SYSTEM, status;
            NVML(nvidia, DeviceGetTopologyCommonAncestor, first, second, &level);
            int score = GREATER(*gpu_closeness(set, a, b), *gpu_closeness(set, b, a)) +
                        FARTHEST_ON_PCIE + NV_TOPOLOGY_SYSTEM -
                        (int)LESSER(level, NV_TOPOLOGY_SYSTEM);
            int shared = LESSER(to_switches[a], to_switches[b]);
            if (shared > 0 &&
                NVML(nvidia, DeviceGetP2PStatus, first, second, NV_P2P_CAPS_INDEX_NVLINK,
                     &status) == NV_SUCCESS &&
                status == NV_P2P_STATUS_OK)
                score += shared * PER_NVLINK;
            *gpu_closeness(set, a, b) = *gpu_closeness(set, b, a) = score;
        }
    }
}
