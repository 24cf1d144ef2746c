/* Gzipped bytes that are already in memory. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends what they stand for. Fails once that is over `most_bytes`. */
int gzip_inflate(const char *bytes, size_t length, size_t most_bytes, struct buffer *out,
                 struct error *err);
