/* Reads YAML item by item, with aliases and merge keys expanded and empty documents dropped. */
#pragma once

#include "format/input.h"
#include "format/items.h"

/* Its own errors read "line N: what is wrong". */
int yaml_stream_read(struct input *input, uint32_t first_line, const struct item_sink *sink,
                     struct error *err);
