/* The packer as scores see it. */
#pragma once

#include "engine/packing/packer.h"
#include "engine/packing/prices.h"

/* A node as it stands, at the present prices. */
struct appraisal {
    uint64_t stamp, epoch;
    struct gpu_totals gpus;          /* of all vendors */
    float worth;                     /* of all its rooms */
    struct room rooms[VENDOR_COUNT]; /* zeroed for a vendor that has no prices */
};

/* Changes with the prices. */
uint64_t packer_epoch(const struct packer *packer);

/* NULL while too little is known. */
const struct prices *packer_prices(const struct packer *packer, enum vendor vendor);

/* Of a known node. Borrowed until the next call. */
const struct appraisal *packer_appraise(struct packer *packer, const struct host *host);
