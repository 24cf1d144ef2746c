/* What the files of the AMD backend share. It needs no library: all is in sysfs. */
#pragma once

#include "gpu/gpu.h"

#define KFD_TOPOLOGY "/sys/class/kfd/kfd/topology"
#define KFD_PROCESSES "/sys/class/kfd/kfd/proc"

/* A node of KFD's topology, in step with the set's devices. */
struct amd_device {
    const char *node;       /* its number */
    const char *properties; /* lines of "key number" */
    int partition;
};

struct amd {
    const char *generation; /* of the topology */
    struct amd_device *devices;
    const char **directories; /* each card's in sysfs; NULL where there is none */
};

/* A file in the card's directory, or NULL. */
const char *amd_read(const struct gpu_set *set, struct arena *arena, size_t card, const char *name);

/* The same in lower case, or "none". */
const char *amd_read_mode(struct gpu_set *set, size_t card, const char *name);

/* 0 if it is absent. */
int64_t amd_property(const char *properties, const char *key);

void amd_make_labels(struct gpu_set *set);

extern const struct gpu_metric AMD_METRICS[];
void amd_probe(const struct gpu_set *set, size_t card, bool with_metrics,
               struct gpu_reading *reading);
