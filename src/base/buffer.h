/* Text that grows. A zeroed buffer is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct buffer {
    char *bytes; /* NUL-terminated, or NULL while nothing was ever added */
    size_t length, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and a NUL, and returns where they go. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->bytes || buffer->capacity - buffer->length <= extra)
        buffer_grow(buffer, extra);
    return buffer->bytes + buffer->length;
}

static inline void buffer_putc(struct buffer *buffer, char c)
{
    char *end = buffer_reserve(buffer, 1);
    buffer->length++;
    end[0] = c;
    end[1] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void buffer_truncate(struct buffer *buffer, size_t length);

/* Never NULL; valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);

/* Hands the text to the caller, who frees it, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
