/* Code points, in text that ends with a NUL. A byte that is not UTF-8 counts as one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    RUNE_LAST = 0x10FFFF
};

/* Returns the code point at `*cursor`, and moves past it. */
int32_t rune_take(const char **cursor);

/* Reads exactly `count` digits, at most 8. Returns -1 if there are fewer, or past RUNE_LAST. */
int32_t rune_take_digits(const char **cursor, size_t count, int base);
