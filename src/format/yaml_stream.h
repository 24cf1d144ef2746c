/* Reads YAML item by item, with aliases and merge keys expanded and empty documents dropped. */
#pragma once

#include "format/input.h"
#include "format/items.h"

/* Its own errors read "line N: what is wrong". */
int yaml_stream_read(struct input *input, uint32_t first_line, const struct item_sink *sink,
                     struct error *err);

/* The first document of a text, such as a file in a ConfigMap. NULL if none parses. */
const struct tree *yaml_parse_text(struct arena *arena, const char *text);

/* The same, but fails if any of the text does not parse. */
int yaml_parse(struct arena *arena, const char *text, const struct tree **ret, struct error *err);
