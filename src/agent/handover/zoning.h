/* Whether a container's cards are to be in the NUMA nodes of its slots, which the kubelet chose. */
#pragma once

#include "agent/handover/shelf.h"
#include "agent/kubelet/checkpoint.h"
#include "agent/kubelet/settings.h"
#include "model/pod/pod.h"

enum zoning {
    ZONING_OFF,
    ZONING_PREFERRED,
    ZONING_REQUIRED,
};

/* What the kubelet has allocated for one container's cards. */
struct slotting {
    struct kubelet_settings kubelet;
    const struct shelf *shelf;
    const struct checkpoint *checkpoint;
    const struct pod *pod;
    const struct checkpoint_entry *entry; /* NULL if it has no slots */
};

enum zoning zoning_of(const struct slotting *slotting);

/* A card or a slot with no NUMA node is at home anywhere. */
bool zoning_admits(const struct slotting *slotting, const struct ware *ware);
