/* The devices that go under a vendor's main resource, as the scheduler sees them. */
#pragma once

#include "gpu/gpu.h"
#include "model/gpu/inventory.h"

#define SLOT_MARK "::"

struct ware {
    struct card card;
    const char *id;         /* for the kubelet, of its first slot */
    const char *withdrawal; /* why it is not to be given out, or NULL */
    struct gpu_compute compute;
    const char *links; /* set only for publishing, and only if there are any to tell of */
};

/* Zeroed, it is empty and ready. Its texts are borrowed. */
struct shelf {
    VEC(struct ware) wares;
};

/* Releases the symbols of its cards too. */
void shelf_free(struct shelf *shelf);

/* Each returns NULL if there is none such. */
const struct ware *shelf_find(const struct shelf *shelf, const char *uuid);
const struct ware *shelf_find_slot(const struct shelf *shelf, const char *slot_id);

/* The first slot has the device's own ID, so IDs outlast a change in the number of slots. */
const char *slot_id(struct arena *arena, const char *device_id, int64_t slot);
bool slot_is_of(const char *slot_id, const char *device_id);
