/* A PodDisruptionBudget. */
#pragma once

#include "model/object.h"

/* A number of pods, or a percentage of them. */
struct portion {
    int32_t amount;
    bool is_percent, present;
};

struct budget {
    struct object meta;
    struct selector selector;
    int32_t disruptions_allowed;
    struct symbols disrupted; /* names of the pods that it has already counted as gone */

    /* Only of a hand-written one, which no controller has counted for. */
    struct portion min_available, max_unavailable;
};

void budget_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether evicting the pod would use up one of the allowed disruptions. */
bool budget_covers(const struct budget *budget, const struct object *pod);

/* The evictions that it still allows. `evicted` are pods, by key, whose eviction it has not counted
 * yet; they may or may not still be among the cluster's `pods`. */
int64_t budget_allowance(const struct budget *budget, const struct map *pods,
                         const struct map *evicted);
