/* How a container comes by its devices. */
#pragma once

#include "agent/agent.h"
#include "agent/kubelet/plugin.h"
#include "agent/kubelet/runtime.h"

enum delivery {
    DELIVERY_NONE,
    DELIVERY_CDI,
    DELIVERY_VARIABLE, /* the vendor's runtime reads it, and adds the libraries */
    DELIVERY_NODES,    /* which is enough where there are no libraries */
};

/* Also gives the check of STAGE_RUNTIME. */
enum delivery delivery_choose(const struct gpu_set *set, const struct runtime *runtime,
                              enum strategy strategy, struct arena *arena, struct check *ret_check);

void delivery_hand_out(enum delivery delivery, const struct gpu_set *set,
                       const struct gpu_device *device, struct handout *handout);
