/* What JSON and YAML are both read into. Nodes live in an arena.
 *
 * Every reader here takes NULL for a tree, and a null value counts as an absent one, so lookups
 * chain without checks. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Nesting past this is refused by the readers, which keeps every walk of a tree shallow. */
enum {
    TREE_MAX_DEPTH = 256
};

enum tree_type {
    TREE_NULL,
    TREE_BOOL,
    TREE_NUMBER,
    TREE_STRING,
    TREE_LIST,
    TREE_MAP
};

struct tree {
    const char *key;  /* in the parent, if that is a map */
    const char *text; /* of a scalar, as it was written */
    struct tree *parent, *next;
    struct tree *first, *last; /* children */
    uint32_t count;            /* of children */
    uint32_t line;             /* in the input, from 1 */
    enum tree_type type;
    bool truth;     /* of a TREE_BOOL, whose text may be "yes" */
    bool respelled; /* a TREE_NUMBER that YAML wrote another way, such as 010 for 8 */
};

#define TREE_FOR_EACH(child, parent)                                                               \
    for (const struct tree *child = tree_first(parent); child; child = child->next)

static inline const struct tree *tree_first(const struct tree *tree)
{
    return tree ? tree->first : NULL;
}

static inline size_t tree_count(const struct tree *tree)
{
    return tree ? tree->count : 0;
}

const struct tree *tree_get(const struct tree *map, const char *key);

/* Follows keys joined by dots: tree_at(pod, "metadata.name"). */
const struct tree *tree_at(const struct tree *map, const char *path);

/* The text of the scalar at `path`, or NULL. */
const char *tree_text_at(const struct tree *map, const char *path);

/* The same as a whole number, or `absent`. */
int64_t tree_int_at(const struct tree *map, const char *path, int64_t absent);

/* The same as a time in milliseconds, or 0. */
int64_t tree_time_at(const struct tree *map, const char *path);
bool tree_true_at(const struct tree *map, const char *path);

/* Whether the scalar at `path` has that text. */
bool tree_is_at(const struct tree *map, const char *path, const char *text);

/* Whether a list has a scalar with that text. */
bool tree_lists(const struct tree *list, const char *text);

/* The first map in a list whose `key` has that text. */
const struct tree *tree_find(const struct tree *list, const char *key, const char *text);

/* Appends the way from the root: spec.containers[0].resources.limits["nvidia.com/gpu"]. */
void tree_put_path(struct buffer *out, const struct tree *tree);

/* Appends a text that two trees share only if they differ in nothing but their lines. */
void tree_put_identity(struct buffer *out, const struct tree *tree);

/* "a list", "a string": for error messages. */
const char *tree_type_name(enum tree_type type);

/* `text` is borrowed, and NULL for a list or a map. */
struct tree *tree_new(struct arena *arena, enum tree_type type, const char *text, uint32_t line);

/* Adds a child that has no parent yet, and returns it. `key` is borrowed, and NULL in a list. */
struct tree *tree_append(struct tree *parent, const char *key, struct tree *child);

/* As tree_append, but first drops whatever the map has under that key. */
struct tree *tree_set(struct tree *map, const char *key, struct tree *child);

/* Sets a key to a string, which is borrowed. */
void tree_set_text(struct arena *arena, struct tree *map, const char *key, const char *text);

/* The map or list under `key`, added if it is absent. */
struct tree *tree_ensure(struct arena *arena, struct tree *map, const char *key,
                         enum tree_type type);

/* The map that keys joined by dots lead to, added if it is absent. */
struct tree *tree_ensure_at(struct arena *arena, struct tree *map, const char *path);

/* Adds an empty map to a list. */
struct tree *tree_append_map(struct arena *arena, struct tree *list);

void tree_remove(struct tree *map, const char *key);

/* A deep copy, texts included, with no parent. */
struct tree *tree_copy(struct arena *arena, const struct tree *tree);

/* Names the parts of a tree to keep. An array of these ends with an empty one. */
struct tree_mask {
    const char *key;               /* a trailing '*' matches any rest */
    const struct tree_mask *inner; /* NULL keeps the whole value; applies to each item of a list */
};

/* The entry that keeps a key, or NULL. */
const struct tree_mask *tree_mask_find(const struct tree_mask *mask, const char *key);

/* A copy with only the masked parts, whose texts are borrowed from `tree`. */
struct tree *tree_prune(struct arena *arena, const struct tree *tree, const struct tree_mask *mask);
