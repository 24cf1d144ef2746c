/* What is often saved in place of objects, and would otherwise fail with a baffling error. */
#pragma once

#include "base/error.h"

/* Looks at the start of a file, which is NUL-terminated. Fails with what it seems to be. */
int near_miss_check(const char *text, size_t length, struct error *err);

/* After a syntax error: a likely cause that the text shows, or NULL. */
const char *near_miss_hint(const char *text);
