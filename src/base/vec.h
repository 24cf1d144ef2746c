/* Typed arrays. A SPAN has a fixed length and is owned elsewhere; a VEC grows on the heap. Zeroed,
 * both are empty and ready. The macros evaluate their `vec` and `span` more than once. */
#pragma once

#include <string.h>

#include "base/alloc.h"
#include "base/arena.h"

#define SPAN(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Points `item` at each element of a SPAN or VEC in turn. */
#define FOR_EACH(item, array)                                                                      \
    for (__typeof__(&*(array).items) item = (array).items, item##_start = item;                    \
         item && (size_t)(item - item##_start) < (array).count; item++)

#define SORT(array, compare)                                                                       \
    do {                                                                                           \
        if ((array).count > 1)                                                                     \
            qsort((array).items, (array).count, sizeof(*(array).items), compare);                  \
    } while (0)

/* Gives `span` that many zeroed elements. */
#define SPAN_ALLOC(arena, span, length)                                                            \
    ((span).count = (length),                                                                      \
     (span).items = arena_alloc(arena, (span).count, sizeof(*(span).items)))

/* Makes `span` a copy of a SPAN or VEC. */
#define SPAN_COPY(arena, span, source)                                                             \
    ((span).count = (source).count,                                                                \
     (span).items = arena_copy(arena, (source).items, (span).count, sizeof(*(span).items)))

/* For elements that have no padding. */
#define SPAN_EQUAL(a, b)                                                                           \
    ((a).count == (b).count &&                                                                     \
     ((a).count == 0 || memcmp((a).items, (b).items, (a).count * sizeof(*(a).items)) == 0))

static inline void *vec_grown(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = GREATER(GREATER(needed, 4), *capacity * 2);
    return xrealloc(items, *capacity, size);
}

#define VEC_RESERVE(vec, needed)                                                                   \
    ((vec).items = vec_grown((vec).items, &(vec).capacity, needed, sizeof(*(vec).items)))

#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        VEC_RESERVE(vec, (vec).count + 1);                                                         \
        (vec).items[(vec).count] = __VA_ARGS__;                                                    \
        (vec).count++;                                                                             \
    } while (0)

#define VEC_POP(vec) ((vec).items[--(vec).count])

/* VEC_INSERT and VEC_REMOVE keep the order of the rest. */
#define VEC_INSERT(vec, index, ...)                                                                \
    do {                                                                                           \
        size_t at_ = (index);                                                                      \
        VEC_RESERVE(vec, (vec).count + 1);                                                         \
        memmove((vec).items + at_ + 1, (vec).items + at_,                                          \
                ((vec).count++ - at_) * sizeof(*(vec).items));                                     \
        (vec).items[at_] = __VA_ARGS__;                                                            \
    } while (0)

#define VEC_REMOVE(vec, index)                                                                     \
    do {                                                                                           \
        size_t at_ = (size_t)(index);                                                              \
        memmove((vec).items + at_, (vec).items + at_ + 1,                                          \
                (--(vec).count - at_) * sizeof(*(vec).items));                                     \
    } while (0)

#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

/* Frees a local VEC when it leaves scope; `items` is its first member. */
#define AUTO_VEC AUTO(free)
