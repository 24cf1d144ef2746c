#include "format/base64.h"

#include <ctype.h>
#include <string.h>

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    char *encoded = arena_alloc(arena, length / 3 * 4 + 5, 1), *out = encoded;
    for (size_t start = 0; start < length; start += 3) {
        size_t count = LESSER(length - start, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(unsigned char)text[start + i] << (16 - 8 * i);
        memset(out, '=', 4);
        for (size_t i = 0; i <= count; i++)
            out[i] = DIGITS[(group >> (18 - 6 * i)) & 63];
        out += 4;
    }
    return encoded;
}

const char *base64_decode(struct arena *arena, const char *text, size_t *ret_length)
{
    unsigned char *bytes = arena_alloc(arena, strlen(text) + 1, 1);
    size_t length = 0, digits = 0, padding = 0;
    uint32_t bits = 0;
    for (; *text; text++) {
        padding += *text == '=';
        if (*text == '=' || isspace((unsigned char)*text))
            continue;
        const char *digit = strchr(DIGITS, *text);
        if (!digit || padding > 0)
            return NULL;
        bits = (bits & 63) << 6 | (uint32_t)(digit - DIGITS);
        size_t place = digits++ % 4;
        if (place > 0)
            bytes[length++] = (unsigned char)(bits >> (6 - 2 * place));
    }
    if (padding > 2 || (digits + padding) % 4 != 0)
        return NULL;
    if (ret_length)
        *ret_length = length;
    return (const char *)bytes;
}
