/* A priority queue from which any member can be removed. */
#pragma once

#include "base/vec.h"

/* Each member has one of these for each heap that it can be in. Zeroed, it is in none. */
struct heap_link {
    size_t place; /* from 1 */
};

struct heap {
    VEC(struct heap_link *) links;
    bool (*comes_before)(const struct heap_link *a, const struct heap_link *b);
};

/* Adds the member, or moves it to where its changed key belongs. */
void heap_put(struct heap *heap, struct heap_link *link);

/* Does nothing if it is not in the heap. */
void heap_remove(struct heap *heap, struct heap_link *link);

/* NULL if the heap is empty. */
struct heap_link *heap_first(const struct heap *heap);

#define HEAP_MEMBER(link, type, field) ((type *)((char *)(link)-offsetof(type, field)))
