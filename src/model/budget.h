/* A PodDisruptionBudget. */
#pragma once

#include "model/object.h"

struct budget {
    struct object meta;
    struct selector selector;
    int32_t disruptions_allowed;
    struct symbols disrupted; /* names of the pods that it has already counted as gone */
};

void budget_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether evicting the pod would use up one of the allowed disruptions. */
bool budget_covers(const struct budget *budget, const struct object *pod);
