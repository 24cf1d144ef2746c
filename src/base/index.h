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

/* Returns the value at `*cursor` and moves past it; NULL at the end, or if there is no bucket. */
static inline const void *bucket_next(const struct bucket *bucket, size_t *cursor)
{
    return bucket && *cursor < bucket->values.count ? bucket->values.items[(*cursor)++] : NULL;
}

/* Declares `value` as a `type *`. The index must not change during the loop. */
#define INDEX_FOR_EACH(type, value, index, key)                                                    \
    for (struct {                                                                                  \
             const struct bucket *bucket;                                                          \
             size_t cursor;                                                                        \
             bool is_over;                                                                         \
         } value##_walk = {index_get(index, key), 0, false};                                       \
         !value##_walk.is_over; value##_walk.is_over = true)                                       \
        for (type * value; (value = bucket_next(value##_walk.bucket, &value##_walk.cursor));)
