/* Which devices go best together. */
#pragma once

#include "gpu/gpu.h"

/* Adds devices from `available` to `chosen` until it has `count`, or there are no more. Both hold
 * IDs. The best linked group wins, and then the one that breaks up the least for later pods. */
void gpu_choose(const struct gpu_set *set, struct texts available, size_t count,
                struct text_list *chosen);
