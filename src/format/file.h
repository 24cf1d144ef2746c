/* Reads a file of either format. */
#pragma once

#include "format/items.h"

/* Hands each item of a JSON or YAML file to the sink; "-" is standard input. The content decides
 * the format, not the name. An error that starts "line N: " becomes "path:N: ", and any other
 * gains the path. */
int file_read_items(const char *path, const struct item_sink *sink, struct error *err);

/* How messages name the file. */
const char *file_display_name(const char *path);
