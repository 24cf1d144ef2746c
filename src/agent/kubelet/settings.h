/* How the running kubelet aligns resources. The API server is not told, so it is read as the
 * kubelet read it: from its command line, and the files that this names. */
#pragma once

#include <sys/stat.h>

#include "gpu/sysroot.h"
#include "model/numa/topology.h"

/* As the kubelet spells them. */
extern const char *const ALIGNMENT_POLICIES[ALIGN_UNKNOWN];

struct kubelet_settings {
    enum alignment_policy policy;
    bool aligns_pods; /* as opposed to containers */
    bool pins_cpus, pins_memory;
};

/* `root` is the kubelet's, and `directory` the one that it runs in. */
int kubelet_settings_read(struct sysroot root, const char *directory, struct texts arguments,
                          struct kubelet_settings *ret, struct error *err);

/* Zero it, and set its first two fields. */
struct kubelet {
    const char *socket;          /* one that it serves, as this process finds it */
    const char *given_arguments; /* to stand for its own, or NULL */

    struct kubelet_settings settings; /* the last that were read */
    struct error failure;             /* why they are not known to be in force, or empty */

    /* Private. */
    struct timespec socket_made;
};

/* Reads the settings once for each start of the kubelet, since an edit has no effect before. */
void kubelet_refresh(struct kubelet *kubelet);
