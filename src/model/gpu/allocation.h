/* Which cards a pod's containers were given. */
#pragma once

#include "format/json_writer.h"
#include "model/object.h"

#define ALLOCATION_ANNOTATION "berth.dev/allocation"

struct grant {
    symbol container, uuid;
    int32_t memory_mib, cores;
};

struct allocation {
    struct grant *items;
    size_t count;
    bool is_hamis;
};

/* Reads berth's record on a pod or, failing that, HAMi's. Anyone who may edit the pod can write
 * these, so a damaged record is no fault: it is empty, like a missing one. */
struct allocation allocation_decode(struct decoder *decoder, const struct tree *pod);

bool allocation_is_recorded(const struct tree *pod);
void allocation_write(struct json_writer *json, const char *key, struct allocation allocation);
