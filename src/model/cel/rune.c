#include "model/cel/rune.h"

#include <ctype.h>

#include "base/text.h"

int32_t rune_take(const char **cursor)
{
    const unsigned char *bytes = (const unsigned char *)*cursor;
    size_t length = *bytes < 0x80 ? 1 : text_utf8_length(*cursor);
    *cursor += GREATER(length, 1);
    if (length <= 1)
        return length ? *bytes : 0xFFFD;

    int32_t rune = *bytes & (0x7F >> length);
    for (size_t i = 1; i < length; i++)
        rune = rune << 6 | (bytes[i] & 0x3F);
    return rune;
}

int32_t rune_take_digits(const char **cursor, size_t count, int base)
{
    int64_t rune = 0;
    for (size_t i = 0; i < count; i++, ++*cursor) {
        int c = tolower((unsigned char)**cursor);
        int digit = isdigit(c) ? c - '0' : c - 'a' + 10;
        if (!isxdigit(c) || digit >= base)
            return -1;
        rune = rune * base + digit;
    }
    return rune <= RUNE_LAST ? (int32_t)rune : -1;
}
