/* Heap allocation that cannot fail: running out of memory ends the process. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

static inline void free_at_exit(void *pointer)
{
    free(*(void **)pointer);
}
#define AUTO_FREE AUTO(free)
