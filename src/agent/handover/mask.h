/* Sets of compute units, which is how shares of an AMD card are kept apart. */
#pragma once

#include "gpu/gpu.h"

/* Zeroed, it is empty. */
struct mask {
    bool has[GPU_MOST_UNITS];
};

/* Adds a list such as "0-15,32-47". Takes NULL. */
void mask_add(struct mask *mask, const char *units);

/* Lists the lowest groups that are not taken: that percentage of the device, rounded down, but at
 * least one. Rounding can leave fewer free than that; NULL if it has left none. */
const char *mask_carve(struct arena *arena, const struct mask *taken, struct gpu_compute compute,
                       int32_t percent);
