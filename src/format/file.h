/* Reads a file of either format. */
#pragma once

#include <sys/stat.h>

#include "format/items.h"

/* Hands each item of a JSON or YAML file to the sink; "-" is standard input. The content decides
 * the format, not the name. An error that starts "line N: " becomes "path:N: ", and any other
 * gains the path. */
int file_read_items(const char *path, const struct item_sink *sink, struct error *err);

/* Zeroed for standard input, and for what is not there. */
struct stat file_status(const char *path);

/* How messages name the file. */
const char *file_display_name(const char *path);
