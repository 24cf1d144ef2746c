/* A digest of which pods a node has, as NodeResourceTopology carries it: by it a reader tells
 * whether the zones' numbers count the pods that it knows of. */
#pragma once

#include "base/macros.h"

#define FINGERPRINT_PREFIX "pfp0v001"

struct fingerprint {
    char text[sizeof(FINGERPRINT_PREFIX) + 16];
};

struct pod_name {
    const char *namespace, *name;
};

/* The order of the pods does not matter. */
struct fingerprint fingerprint_pods(const struct pod_name *pods, size_t count);
