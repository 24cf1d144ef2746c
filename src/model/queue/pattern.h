/* Regular expressions in Go's syntax, as far as POSIX can say the same. */
#pragma once

#include "base/error.h"

struct pattern;

/* Refuses one that is long or repeats much, which bounds the work of compiling it. */
int pattern_compile(const char *text, struct pattern **ret, struct error *err);
void pattern_free(struct pattern *pattern);

/* Anywhere in the text, unless it is anchored. */
bool pattern_matches(const struct pattern *pattern, const char *text);
