/* A ResourceQuota, as far as it caps GPU memory and cores. The API server enforces the rest. */
#pragma once

#include "model/pod/pod.h"

enum gpu_measure {
    MEASURE_MEMORY, /* in MiB */
    MEASURE_CORES,  /* in percent of one card */
    MEASURE_COUNT
};

struct gpu_amounts {
    int64_t of[VENDOR_COUNT][MEASURE_COUNT];
};

struct quota {
    struct object meta;
    /* The same for quotas that count the same pods. NULL, with all below unset, if it caps
     * nothing that berth enforces. */
    symbol identity;
    const char *keys[VENDOR_COUNT][MEASURE_COUNT]; /* in spec.hard; NULL where there is no cap */
    struct gpu_amounts hard;
    struct scopes scopes;
};

void quota_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether the pod is one that it counts: of its namespace and scopes, and asking for cards of a
 * vendor that it caps. */
bool quota_covers(const struct quota *quota, const struct pod *pod);

/* Whether two versions could judge a pod differently. Either may be NULL. */
bool quota_differs(const struct quota *a, const struct quota *b);
