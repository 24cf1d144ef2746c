/* The GPU vendors, and the names under which pods ask for their cards. */
#pragma once

#include "base/arena.h"

/* The one list of them: constant, name, brand and domain. Other tables are made from it. */
#define EACH_VENDOR(ROW)                                                                           \
    ROW(VENDOR_NVIDIA, "nvidia", "NVIDIA", "nvidia.com")                                           \
    ROW(VENDOR_AMD, "amd", "AMD", "amd.com")

#define VENDOR_CONSTANT(constant, name, brand, domain) constant,
enum vendor {
    EACH_VENDOR(VENDOR_CONSTANT) VENDOR_COUNT
};

/* For EACH_VENDOR in a list of `struct tree_mask`: keeps the keys under each vendor's prefix. */
#define VENDOR_KEYS(constant, name, brand, domain) {domain "/*", NULL},

struct vendor_names {
    const char *name;           /* in berth.dev/inventory */
    const char *brand;          /* in messages; HAMi puts it before a model's name */
    const char *prefix;         /* of its resources, labels and annotations */
    const char *count;          /* the resource that counts cards */
    const char *memory, *cores; /* those that size a share */
    const char *dra_driver;     /* also its DeviceClass for whole cards */
};

extern const struct vendor_names VENDORS[VENDOR_COUNT];

/* What follows a vendor's prefix in `name`, or NULL if it starts with none. */
const char *vendor_suffix(const char *name, enum vendor *ret_vendor);

/* Whether a label is under a vendor's domain or a subdomain of it, as beta.amd.com/gpu is. */
bool vendor_owns_label(const char *key);

/* True of the resources that describe a share, which no node lists as allocatable. */
bool vendor_is_share_resource(const char *name);

/* "NVIDIA or AMD" */
const char *vendor_list_brands(struct arena *arena);
