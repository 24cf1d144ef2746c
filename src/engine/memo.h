/* Work that is kept from one decision to the next, under a budget of memory. A memo only saves
 * time: any may be dropped between decisions. */
#pragma once

#include "base/map.h"

/* Starts the struct of each kind of memo. */
struct memo {
    char *key;
    uint64_t last_use;
    size_t bytes;
    void (*release)(struct memo *memo); /* frees what it points to */
};

struct memos {
    struct map by_key;
    uint64_t uses;
    size_t bytes;
};

/* Finds the memo, or makes a zeroed one of `size` bytes. `weight` is about what it points to. */
void *memos_get(struct memos *memos, const char *key, size_t size, size_t weight,
                void (*release)(struct memo *memo));

/* Drops the least recently used until the rest fit. */
void memos_trim(struct memos *memos, size_t budget_bytes);
