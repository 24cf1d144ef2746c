/* Building Kubernetes objects as trees. */
#pragma once

#include "base/text.h"
#include "format/tree.h"

#define JSON(...) #__VA_ARGS__

/* A new tree from JSON that is known to be valid. */
struct tree *build(struct arena *arena, const char *json);

/* Each sets a key of the map that `path` leads to, which is made if need be. Nothing is set from
 * NULL. Texts are borrowed, and trees copied. */
void put_text(struct arena *arena, struct tree *map, const char *path, const char *key,
              const char *text);
void put_number(struct arena *arena, struct tree *map, const char *path, const char *key,
                int64_t number);
void put_tree(struct arena *arena, struct tree *map, const char *path, const char *key,
              const struct tree *value);

/* Sets a key to null, which in a merge patch removes it. */
void put_null(struct arena *arena, struct tree *map, const char *path, const char *key);

/* Adds all of another map's entries. */
void put_entries(struct arena *arena, struct tree *map, const char *path,
                 const struct tree *entries);

void append_text(struct arena *arena, struct tree *list, const char *text);
