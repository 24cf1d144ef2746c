/* A card is a place in NVML's list, which is the same for all the container's
 * processes. A device is CUDA's ordinal, which CUDA_VISIBLE_DEVICES and
 * CUDA_DEVICE_ORDER change for each. */
#pragma once

#include "api.h"

enum {
    NO_CARD = -1,
    NO_DEVICE = -1
};

/* These may load NVML, so no lock of ours may be held. */
int card_of_device(int device);
int card_of_nvml(ml_device device);

/* `card` if its memory is capped, else NO_CARD. */
int card_if_capped(int card);
int capped_card_of_device(int device);

/* Of the calling thread's context. */
int current_device(void);
