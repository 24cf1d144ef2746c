/* The GPU vendors, and the names under which pods ask for their cards. */
#pragma once

#include "base/macros.h"

enum vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_COUNT
};

struct vendor_names {
    const char *name;   /* in berth.dev/inventory */
    const char *prefix; /* of its resources and annotations */
    const char *count;  /* the resource that counts cards */
    const char *brand;  /* that HAMi puts before a model's name */
};

extern const struct vendor_names VENDORS[VENDOR_COUNT];

/* What follows a vendor's prefix in `name`, or NULL if it starts with none. */
const char *vendor_suffix(const char *name, enum vendor *ret_vendor);

/* True of the resources that describe a share, which no node lists as allocatable. */
bool vendor_is_share_resource(const char *name);
