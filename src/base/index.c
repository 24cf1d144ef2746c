#include "base/index.h"

static void bucket_free(struct bucket *bucket)
{
    VEC_FREE(bucket->values);
    free(bucket);
}

void index_add(struct index *index, const char *key, const void *value)
{
    struct bucket *bucket = map_get(&index->buckets, key);
    if (!bucket) {
        size_t size = strlen(key) + 1;
        bucket = xcalloc(1, sizeof(*bucket) + size);
        memcpy(bucket->key, key, size);
        map_put(&index->buckets, bucket->key, bucket);
    }
    VEC_PUSH(bucket->values, value);
}

void index_drop(struct index *index, const char *key, const void *value)
{
    struct bucket *bucket = map_get(&index->buckets, key);
    assert(bucket);

    const void **found = bucket->values.items + bucket->values.count;
    do {
        assert(found > bucket->values.items);
    } while (*--found != value);
    *found = VEC_POP(bucket->values);

    if (bucket->values.count == 0)
        bucket_free(map_remove(&index->buckets, key));
}

const struct bucket *index_get(const struct index *index, const char *key)
{
    return map_get(&index->buckets, key);
}

void index_free(struct index *index)
{
    MAP_FOR_EACH (struct bucket, bucket, &index->buckets)
        bucket_free(bucket);
    map_free(&index->buckets);
}
