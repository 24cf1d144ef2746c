/* A hash table from text to pointers. A zeroed map is empty and ready.
 *
 * Keys are borrowed, and usually live inside their value. Iteration order is arbitrary: sort
 * before it can reach a decision or the output. */
#pragma once

#include "base/macros.h"

struct map_slot {
    const char *key; /* NULL when the slot is empty */
    void *value;
    uint64_t hash;
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* Before any map is filled. Then nobody can make up keys that collide, to slow a daemon down. */
void maps_randomize(void);

void *map_get(const struct map *map, const char *key);

/* Returns the value that was replaced, or NULL. The new key replaces the old one too. */
void *map_put(struct map *map, const char *key, void *value);

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, const char *key);

/* Frees the table, not the keys or values. */
void map_free(struct map *map);

/* Returns the first value at or after `*cursor` and moves past it; NULL at the end. */
void *map_next(const struct map *map, size_t *cursor);

/* Declares `value` as a `type *`. The map must not change during the loop. */
#define MAP_FOR_EACH(type, value, map)                                                             \
    for (size_t value##_cursor = 0, value##_once = 1; value##_once; value##_once = 0)              \
        for (type * value; (value = map_next(map, &value##_cursor));)
