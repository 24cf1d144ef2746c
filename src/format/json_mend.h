/* An API server stores some fields, such as a claim's parameters, as they were sent, and takes JSON
 * that the parser does not. One such object must not keep the rest of its kind from being read. */
#pragma once

#include "base/buffer.h"

enum {
    JSON_MENDED_DEPTH = 128
};

/* Appends a NUL-terminated text, with null for what is nested deeper than that. Bad UTF-8 and lone
 * surrogates become U+FFFD, as they do for a reader in Go. */
void json_mend(struct buffer *out, const char *text, size_t length);
