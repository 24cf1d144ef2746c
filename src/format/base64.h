/* How Kubernetes puts bytes into JSON. */
#pragma once

#include "base/arena.h"

const char *base64_encode(struct arena *arena, const char *text);

/* The bytes, with a NUL after them; NULL if the text is not base64. `ret_length` may be NULL. */
const char *base64_decode(struct arena *arena, const char *text, size_t *ret_length);
