/* The kubelet's own record of its allocations. Allocate names no container, and this is the only
 * place that does for all of them: the pod resources API leaves out init containers. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct checkpoint_entry {
    const char *pod_uid, *container, *resource;
    struct texts ids;
    struct texts cdi_devices; /* that Allocate returned */
    bool has_zone;            /* any of its devices names a NUMA node */
};

/* Zeroed, it is empty and ready. */
struct checkpoint {
    VEC(struct checkpoint_entry) entries;
    const char *text;
    struct arena arena;
};

/* `directory` holds the kubelet's socket. A failure leaves the entries as they were. */
int checkpoint_refresh(struct checkpoint *checkpoint, const char *directory, struct error *err);
void checkpoint_free(struct checkpoint *checkpoint);

/* NULL if the kubelet has not allocated that. */
const struct checkpoint_entry *checkpoint_find(const struct checkpoint *checkpoint,
                                               const char *pod_uid, const char *container,
                                               const char *resource);
