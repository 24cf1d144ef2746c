/* Amounts by resource: CPU in thousandths, the rest in whole units. The common resources have
 * fixed positions, and any others follow in order of name. */
#pragma once

#include "model/decode.h"
#include "model/gpu/vendor.h"

enum {
    RESOURCE_PODS,
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_STORAGE,
    RESOURCE_GPU, /* plus the vendor */
    RESOURCE_FIXED = RESOURCE_GPU + VENDOR_COUNT,
    /* In one pod, so that a set of them is one word. */
    RESOURCE_MAX_PER_POD = 32,
};

struct amount {
    symbol name;
    int64_t value;
};

struct resources {
    int64_t fixed[RESOURCE_FIXED];
    SPAN(struct amount) others;
};

/* Amounts on their way to becoming resources: exact, and by name. Zeroed, it is empty. */
struct tally {
    struct tally_entry {
        const char *name;
        wide milli;
    } * items;
    size_t count, capacity;
};

/* A running sum of resources. The names are borrowed from what was added. */
struct usage {
    wide fixed[RESOURCE_FIXED];
    VEC(struct usage_entry {
        symbol name;
        wide value;
    }) others;
};

size_t resources_count(const struct resources *resources);
const char *resources_name(const struct resources *resources, size_t position);
int64_t resources_at(const struct resources *resources, size_t position);
int64_t resources_other(const struct resources *resources, symbol name);
bool resources_equal(const struct resources *a, const struct resources *b);

/* Of any resource, fixed or not. */
int64_t resources_named(const struct resources *resources, const char *name);

/* Whether it is one that a device plugin could offer. */
bool resource_is_extended(const char *name);

/* Whether any resource is a GPU vendor's, such as nvidia.com/gpu or nvidia.com/mig-1g.5gb. */
bool resources_have_gpus(const struct resources *resources);

/* Rounds up, and drops zeros and the names that describe a GPU share. */
struct resources resources_from_tally(struct decoder *decoder, const struct tally *tally);

/* NULL if the name was never set. */
wide *tally_find(const struct tally *tally, const char *name);
wide *tally_entry(struct tally *tally, const char *name);
void tally_add(struct tally *tally, const struct tally *more);
void tally_raise(struct tally *tally, const struct tally *floor);
void tally_free(struct tally *tally);

/* Sets the amounts that a map of quantities names. */
void tally_decode(struct decoder *decoder, struct tally *tally, const struct tree *parent,
                  const char *key);

/* `sign` is 1 or -1. */
void usage_add(struct usage *usage, const struct resources *resources, int sign);
wide usage_other(const struct usage *usage, symbol name);
