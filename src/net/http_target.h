/* The path and the query of a request. */
#pragma once

#include "base/text.h"

/* The parts of a path between its slashes, unescaped; empty ones are dropped. False if an escape is
 * bad or stands for NUL. */
bool http_split_path(struct arena *arena, const char *path, struct texts *ret);

/* The value of a parameter, unescaped: empty if it has none, and NULL if it is absent or bad. */
const char *http_query_value(struct arena *arena, const char *query, const char *name);
