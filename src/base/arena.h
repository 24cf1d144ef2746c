/* Many allocations with one lifetime. A zeroed arena is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct arena {
    struct arena_chunk *chunk;
};

/* Returns zeroed memory, aligned for items of that size, 128-bit integers included. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

/* Not zeroed. */
char *arena_take_bytes(struct arena *arena, size_t count) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

bool arena_holds(const struct arena *arena, const void *memory);

/* The bytes that it has from malloc, used or not. */
size_t arena_size(const struct arena *arena);

/* Asks for all of it to be brought into this core's cache. */
void arena_prefetch(const struct arena *arena);

/* Drops every allocation but keeps the newest chunk, so that a loop stops calling malloc. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
