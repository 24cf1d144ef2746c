/* Open addressing with linear probing. Removal closes its gap, so churn leaves no tombstones. */
#include "base/map.h"

#include <string.h>
#include <sys/random.h>

#include "base/alloc.h"

static uint64_t secret;

void maps_randomize(void)
{
    if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
        secret = (uintptr_t)&secret;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_text(const char *text)
{
    size_t left = strlen(text);
    uint64_t hash = mix(secret, left), word;
    for (; left >= sizeof(word); left -= sizeof(word), text += sizeof(word)) {
        memcpy(&word, text, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; left > 0; left--)
        word = word << 8 | (uint8_t)*text++;
    return mix(mix(hash, word), 0);
}

/* The key's slot, or the empty one where it belongs. */
static struct map_slot *find(const struct map *map, const char *key, uint64_t hash)
{
    size_t mask = map->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct map_slot *slot = &map->slots[i];
        if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = GREATER(old.capacity * 2, 8);
    map->slots = xcalloc(map->capacity, sizeof(*map->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? find(map, key, hash_text(key))->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
    assert(value);

    if (map->count >= map->capacity / 4 * 3)
        grow(map);

    uint64_t hash = hash_text(key);
    struct map_slot *slot = find(map, key, hash);
    void *replaced = slot->value;
    map->count += !replaced;
    *slot = (struct map_slot){key, value, hash};
    return replaced;
}

void *map_remove(struct map *map, const char *key)
{
    if (map->count == 0)
        return NULL;
    struct map_slot *slot = find(map, key, hash_text(key));
    void *removed = slot->value;
    if (!removed)
        return NULL;

    size_t mask = map->capacity - 1, gap = (size_t)(slot - map->slots);
    for (size_t i = (gap + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        size_t from_home = (i - map->slots[i].hash) & mask;
        if (from_home >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    }
    map->slots[gap] = (struct map_slot){0};
    map->count--;
    return removed;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        const struct map_slot *slot = &map->slots[(*cursor)++];
        if (slot->key)
            return slot->value;
    }
    return NULL;
}
