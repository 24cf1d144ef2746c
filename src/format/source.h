/* The bytes of a file, inflated if it is gzipped. */
#pragma once

#include "base/error.h"

struct source;

/* "-" is standard input. Errors do not name the path. */
int source_open(const char *path, struct source **ret, struct error *err);
void source_close(struct source *source);

/* Returns how many bytes it read, which is less than `size` only at the end. */
int source_read(struct source *source, unsigned char *bytes, unsigned size, struct error *err);
