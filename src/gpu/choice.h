/* Which devices go best together. */
#pragma once

#include "gpu/gpu.h"

/* Some of one set's devices. */
struct gpu_devices {
    const struct gpu_device **items;
    size_t count;
};

/* Each device's "links" for an inventory in which they have these indexes; NULL where there is
 * nothing to tell. */
const char **gpu_format_links(const struct gpu_set *set, struct gpu_devices devices,
                              const int32_t *indexes, struct arena *arena);

/* Adds devices from `available` to `chosen` until it has `count`, or there are no more. Both hold
 * IDs. The best linked group wins, and then the one that breaks up the least for later pods. */
void gpu_choose(const struct gpu_set *set, struct texts available, size_t count,
                struct text_list *chosen);
