#include "cards.h"

#include "driver.h"
#include "share.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NVML may also count the host's cards that the container has no right to. */
static int card_with_uuid(const char *uuid)
{
    unsigned count;
    if (DRIVER(nvmlDeviceGetCount_v2)(&count) != ML_SUCCESS)
        return NO_CARD;
    int card = 0;
    for (unsigned index = 0; index < count && card < MOST_CARDS; index++) {
        ml_device device;
        char other[ML_DEVICE_UUID_V2_BUFFER_SIZE];
        unsigned result = DRIVER(nvmlDeviceGetHandleByIndex_v2)(index, &device);
        if (result == ML_SUCCESS &&
            DRIVER(nvmlDeviceGetUUID)(device, other, sizeof(other)) == ML_SUCCESS &&
            strcasecmp(uuid, other) == 0)
            return card;
        card += result != ML_ERROR_NO_PERMISSION;
    }
    return NO_CARD;
}

int card_of_nvml(ml_device device)
{
    char uuid[ML_DEVICE_UUID_V2_BUFFER_SIZE];
    if (DRIVER(nvmlDeviceGetUUID)(device, uuid, sizeof(uuid)) != ML_SUCCESS)
        return NO_CARD;
    return card_with_uuid(uuid);
}

static int ask_nvml(int device)
{
    cu_uuid uuid;
    if (DRIVER(cuDeviceGetUuid)(&uuid, device) != CUR_SUCCESS || !driver_start_nvml())
        return NO_CARD;
    char text[ML_DEVICE_UUID_V2_BUFFER_SIZE] = "GPU";
    for (size_t i = 0, length = strlen(text); i < sizeof(uuid.bytes); i++) {
        const char *dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "";
        length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%02x", dash,
                                   (unsigned char)uuid.bytes[i]);
    }
    return card_with_uuid(text);
}

/* Right as long as CUDA sees all the container's cards. */
static int rank_on_bus(int device, int count)
{
    if (getenv("CUDA_VISIBLE_DEVICES"))
        WARN_ONCE("without NVML, CUDA_VISIBLE_DEVICES may put a limit on the wrong card");
    char own[32], other[32];
    if (DRIVER(cuDeviceGetPCIBusId)(own, sizeof(own), device) != CUR_SUCCESS)
        return device;
    int rank = 0;
    for (int each = 0; each < count && each < MOST_CARDS; each++)
        rank += DRIVER(cuDeviceGetPCIBusId)(other, sizeof(other), each) == CUR_SUCCESS &&
                strcasecmp(other, own) < 0;
    return rank;
}

int card_of_device(int device)
{
    static _Atomic int cards_plus_one[MOST_CARDS];
    if (device < 0 || device >= MOST_CARDS)
        return NO_CARD;
    if (!cards_plus_one[device]) {
        int count;
        if (DRIVER(cuDeviceGetCount)(&count) != CUR_SUCCESS || device >= count)
            return NO_CARD;
        int card = ask_nvml(device);
        cards_plus_one[device] = 1 + (card != NO_CARD ? card : rank_on_bus(device, count));
    }
    return cards_plus_one[device] - 1;
}

int card_if_capped(int card)
{
    return card != NO_CARD && share()->memory_bytes[card] ? card : NO_CARD;
}

int capped_card_of_device(int device)
{
    return share()->caps_memory ? card_if_capped(card_of_device(device)) : NO_CARD;
}

int current_device(void)
{
    int device;
    return DRIVER(cuCtxGetDevice)(&device) == CUR_SUCCESS ? device : NO_DEVICE;
}
