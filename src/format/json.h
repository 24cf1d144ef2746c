/* JSON text to a tree. Any "managedFields" is left out: it is a third of most objects, berth has no
 * use for it, and a tenant can nest it as deeply as they like. */
#pragma once

#include "base/error.h"
#include "format/tree.h"

/* Keeps its working memory from one text to the next. */
struct json_parser;

struct json_parser *json_parser_new(void);
void json_parser_free(struct json_parser *parser);
DEFINE_AUTO(struct json_parser *, json_parser_free);

/* Parses one object or array, which starts on line `first_line` of its input. The tree does not
 * point into `text`. An error reads "line N: what is wrong". */
int json_parser_parse(struct json_parser *parser, struct arena *arena, const char *text,
                      size_t length, uint32_t first_line, struct tree **ret, struct error *err);

/* The same for a single NUL-terminated text. */
int json_parse(struct arena *arena, const char *text, struct tree **ret, struct error *err);
