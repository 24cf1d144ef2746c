/* What the readers need to turn any input into NUL-terminated UTF-8. */
#pragma once

#include "base/buffer.h"

/* How many bytes from the start of a NUL-terminated text are valid UTF-8. */
size_t utf8_valid_length(const char *text, size_t length);

/* An escaped NUL would cut a C string short, and make two names equal. It becomes SUB (U+001A). */
void utf8_replace_nul(char *text, size_t length);

/* Appends one code point. */
void utf8_put(struct buffer *out, uint32_t code);

/* Appends the whole characters of UTF-16 input, and returns how many bytes they took. */
size_t utf8_from_utf16(struct buffer *out, const unsigned char *bytes, size_t length,
                       bool big_endian);
