#include "operator/builder.h"

#include <inttypes.h>

#include "format/json.h"

struct tree *build(struct arena *arena, const char *json)
{
    struct tree *tree = NULL;
    json_parse(arena, json, &tree, &(struct error){0});
    assert(tree);
    return tree;
}

void put_text(struct arena *arena, struct tree *map, const char *path, const char *key,
              const char *text)
{
    if (text)
        tree_set_text(arena, tree_ensure_at(arena, map, path), key, text);
}

void put_number(struct arena *arena, struct tree *map, const char *path, const char *key,
                int64_t number)
{
    tree_set(tree_ensure_at(arena, map, path), key,
             tree_new(arena, TREE_NUMBER, arena_printf(arena, "%" PRId64, number), 0));
}

void put_tree(struct arena *arena, struct tree *map, const char *path, const char *key,
              const struct tree *value)
{
    if (value)
        tree_set(tree_ensure_at(arena, map, path), key, tree_copy(arena, value));
}

void put_null(struct arena *arena, struct tree *map, const char *path, const char *key)
{
    tree_set(tree_ensure_at(arena, map, path), key, tree_new(arena, TREE_NULL, NULL, 0));
}

void put_entries(struct arena *arena, struct tree *map, const char *path,
                 const struct tree *entries)
{
    TREE_FOR_EACH (entry, entries)
        put_tree(arena, map, path, entry->key, entry);
}

void append_text(struct arena *arena, struct tree *list, const char *text)
{
    tree_append(list, NULL, tree_new(arena, TREE_STRING, text, 0));
}
