#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

/* Every stored object has an arena, so the first chunk is small. */
enum {
    FIRST_CHUNK_BYTES = 512,
    LARGEST_CHUNK_BYTES = 256 * 1024,
    ALIGNMENT = 8,
    WIDE_ALIGNMENT = 16,
    CACHE_LINE_BYTES = 64,
};

struct arena_chunk {
    struct arena_chunk *previous;
    size_t used, size;
    _Alignas(WIDE_ALIGNMENT) char bytes[];
};

static void add_chunk(struct arena *arena, size_t needed)
{
    size_t size = FIRST_CHUNK_BYTES;
    if (arena->chunk)
        size = LESSER(arena->chunk->size + arena->chunk->size / 2, LARGEST_CHUNK_BYTES);
    size = GREATER(size, needed);

    struct arena_chunk *chunk = xmalloc(sizeof(*chunk) + size);
    *chunk = (struct arena_chunk){.previous = arena->chunk, .size = size};
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
    arena->chunk = chunk;
}

static inline void *take(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count, size, &bytes);
    assert(!overflows && bytes <= SIZE_MAX / 2);

    size_t padded = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    /* A type's size is a multiple of its alignment. */
    size_t gap =
        arena->chunk && size % WIDE_ALIGNMENT == 0 ? arena->chunk->used % WIDE_ALIGNMENT : 0;
    if (!arena->chunk || arena->chunk->size - arena->chunk->used < gap + padded)
        add_chunk(arena, padded);
    else
        arena->chunk->used += gap;

    void *memory = arena->chunk->bytes + arena->chunk->used;
    arena->chunk->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return memset(take(arena, count, size), 0, count * size);
}

char *arena_take_bytes(struct arena *arena, size_t count)
{
    return take(arena, count, 1);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(take(arena, count, size), items, count * size) : NULL;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char usual[256];
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(usual, sizeof(usual), format, again) + 1;
    va_end(again);

    char *text = take(arena, size, 1);
    if (size <= sizeof(usual))
        return memcpy(text, usual, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_holds(const struct arena *arena, const void *memory)
{
    for (const struct arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->previous)
        if ((uintptr_t)memory - (uintptr_t)chunk->bytes < chunk->used)
            return true;
    return false;
}

size_t arena_size(const struct arena *arena)
{
    size_t size = 0;
    for (const struct arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->previous)
        size += chunk->size;
    return size;
}

void arena_prefetch(const struct arena *arena)
{
    for (const struct arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->previous)
        for (size_t at = 0; at < chunk->used; at += CACHE_LINE_BYTES)
            __builtin_prefetch(chunk->bytes + at);
}

static void free_chunks(struct arena_chunk *chunk)
{
    while (chunk) {
        struct arena_chunk *previous = chunk->previous;
        free(chunk);
        chunk = previous;
    }
}

void arena_reset(struct arena *arena)
{
    if (!arena->chunk)
        return;
    free_chunks(MOVE(arena->chunk->previous));
    arena->chunk->used = 0;
    ASAN_POISON_MEMORY_REGION(arena->chunk->bytes, arena->chunk->size);
}

void arena_free(struct arena *arena)
{
    /* The arena may live in one of its own chunks: read it before any is freed. */
    free_chunks(MOVE(arena->chunk));
}
