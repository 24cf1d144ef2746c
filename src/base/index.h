/* A map from text to any number of pointers. Zeroed, it is empty and ready. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct bucket {
    VEC(const void *) values; /* never empty; in no order, and may repeat */
    char key[];
};

struct index {
    struct map buckets;
};

void index_add(struct index *index, const char *key, const void *value);

/* Removes one occurrence, which must be there. */
void index_drop(struct index *index, const char *key, const void *value);

/* NULL if the key has no values. */
const struct bucket *index_get(const struct index *index, const char *key);
void index_free(struct index *index);
