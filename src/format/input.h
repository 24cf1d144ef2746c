/* A file as UTF-8 text, whether it is gzipped, UTF-16 or starts with a byte order mark. */
#pragma once

#include "base/error.h"

struct input;

/* "-" is standard input. Errors do not name the path. */
int input_open(const char *path, struct input **ret, struct error *err);
/* Over a copy of the text. */
struct input *input_from_text(const char *text);
void input_close(struct input *input);
DEFINE_AUTO(struct input *, input_close);

/* Shows the next bytes without using them up: at first, 32 KiB or the whole input. The text is
 * NUL-terminated, and its length is 0 at the end. */
int input_peek(struct input *input, const char **ret_bytes, size_t *ret_length, struct error *err);
void input_consume(struct input *input, size_t length);
