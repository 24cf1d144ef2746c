/* Writes JSON into a buffer. Every `key` is NULL in an array and at the top.
 *
 *     struct json_writer json = {.out = &buffer};
 *     json_begin_object(&json, NULL);
 *     json_string(&json, "kind", "Binding");
 *     json_end_object(&json);
 */
#pragma once

#include "base/text.h"
#include "format/tree.h"

struct json_writer {
    struct buffer *out;
    bool indented;
    /* Private. */
    bool has_sibling;
    int depth;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* A NULL value is written as null. */
void json_string(struct json_writer *json, const char *key, const char *value);
void json_int(struct json_writer *json, const char *key, int64_t value);
void json_bool(struct json_writer *json, const char *key, bool value);
void json_tree(struct json_writer *json, const char *key, const struct tree *value);
/* Only the parts that the mask keeps; all, if it is NULL. */
void json_masked_tree(struct json_writer *json, const char *key, const struct tree *value,
                      const struct tree_mask *mask);
void json_strings(struct json_writer *json, const char *key, const struct text_list *values);

/* The tree as one line of JSON. */
const char *json_text(struct arena *arena, const struct tree *tree);
