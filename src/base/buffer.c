#include "base/buffer.h"

#include <stdio.h>

#include "base/vec.h"

enum {
    LEAST_CAPACITY = 120
};

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->bytes = vec_grown(buffer->bytes, &buffer->capacity,
                              GREATER(buffer->length + extra + 1, LEAST_CAPACITY), 1);
    buffer->bytes[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    char *end = buffer_reserve(buffer, length);
    if (length > 0)
        memcpy(end, bytes, length);
    end[length] = '\0';
    buffer->length += length;
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char usual[256];
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(usual, sizeof(usual), format, again);
    va_end(again);

    if (length < sizeof(usual)) {
        buffer_append(buffer, usual, length);
        return;
    }
    vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments);
    buffer->length += length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    assert(length <= buffer->length);

    buffer->length = length;
    if (buffer->bytes)
        buffer->bytes[length] = '\0';
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->bytes ? buffer->bytes : xstrdup("");
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
