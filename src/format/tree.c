#include "format/tree.h"

#include "base/text.h"
#include "base/timestamp.h"

/* Looks for `*key` up to `separator`, and moves it there. Most keys differ at their start. */
static const struct tree *get(const struct tree *map, const char **key, char separator)
{
    if (!map || map->type != TREE_MAP)
        return NULL;
    const char *wanted = *key;
    TREE_FOR_EACH (child, map) {
        size_t i = 0;
        while (child->key[i] == wanted[i] && wanted[i] && wanted[i] != separator)
            i++;
        if (!child->key[i] && (!wanted[i] || wanted[i] == separator)) {
            *key += i;
            return child->type == TREE_NULL ? NULL : child;
        }
    }
    return NULL;
}

const struct tree *tree_get(const struct tree *map, const char *key)
{
    return get(map, &key, '\0');
}

const struct tree *tree_at(const struct tree *map, const char *path)
{
    while ((map = get(map, &path, '.')) && *path)
        path++;
    return map;
}

const char *tree_text_at(const struct tree *map, const char *path)
{
    const struct tree *value = tree_at(map, path);
    return value ? value->text : NULL;
}

int64_t tree_int_at(const struct tree *map, const char *path, int64_t absent)
{
    const char *text = tree_text_at(map, path);
    int64_t value;
    return text && text_to_int(text, &value) ? value : absent;
}

int64_t tree_time_at(const struct tree *map, const char *path)
{
    const char *text = tree_text_at(map, path);
    int64_t time_ms;
    return text && timestamp_parse(text, &time_ms) ? time_ms : 0;
}

bool tree_true_at(const struct tree *map, const char *path)
{
    const struct tree *value = tree_at(map, path);
    return value &&
           (value->truth || text_equal(value->text, "true") || text_equal(value->text, "True"));
}

bool tree_is_at(const struct tree *map, const char *path, const char *text)
{
    return text && text_equal(tree_text_at(map, path), text);
}

bool tree_lists(const struct tree *list, const char *text)
{
    TREE_FOR_EACH (item, list)
        if (item->text && text_equal(item->text, text))
            return true;
    return false;
}

const struct tree *tree_find(const struct tree *list, const char *key, const char *text)
{
    TREE_FOR_EACH (item, list)
        if (text_equal(tree_text_at(item, key), text))
            return item;
    return NULL;
}

void tree_put_path(struct buffer *out, const struct tree *tree)
{
    const struct tree *parent = tree->parent;
    if (!parent)
        return;

    tree_put_path(out, parent);
    if (parent->type == TREE_LIST) {
        size_t index = 0;
        for (const struct tree *item = parent->first; item && item != tree; item = item->next)
            index++;
        buffer_printf(out, "[%zu]", index);
    } else if (strpbrk(tree->key, "./ ")) {
        buffer_printf(out, "[\"%s\"]", tree->key);
    } else {
        buffer_printf(out, "%s%s", parent->parent ? "." : "", tree->key);
    }
}

void tree_put_identity(struct buffer *out, const struct tree *tree)
{
    if (tree->key)
        text_put_quoted(out, tree->key);
    buffer_putc(out, (char)((tree->respelled ? 'A' : 'a') + tree->type));
    if (tree->text) {
        text_put_quoted(out, tree->text);
        return;
    }
    TREE_FOR_EACH (child, tree)
        tree_put_identity(out, child);
    buffer_putc(out, ';');
}

const char *tree_type_name(enum tree_type type)
{
    static const char *const names[] = {
        [TREE_NULL] = "null",       [TREE_BOOL] = "true or false", [TREE_NUMBER] = "a number",
        [TREE_STRING] = "a string", [TREE_LIST] = "a list",        [TREE_MAP] = "a map",
    };
    return names[type];
}

struct tree *tree_new(struct arena *arena, enum tree_type type, const char *text, uint32_t line)
{
    struct tree *tree = ARENA_NEW(arena, struct tree);
    tree->type = type;
    tree->text = text;
    tree->line = line;
    return tree;
}

struct tree *tree_append(struct tree *parent, const char *key, struct tree *child)
{
    assert(parent->type == (key ? TREE_MAP : TREE_LIST));
    assert(!child->parent);

    child->key = key;
    child->parent = parent;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return child;
}

void tree_remove(struct tree *map, const char *key)
{
    assert(map->type == TREE_MAP);

    map->last = NULL;
    for (struct tree **link = &map->first; *link;) {
        if (strcmp((*link)->key, key) == 0) {
            *link = (*link)->next;
            map->count--;
        } else {
            map->last = *link;
            link = &(*link)->next;
        }
    }
}

struct tree *tree_set(struct tree *map, const char *key, struct tree *child)
{
    tree_remove(map, key);
    return tree_append(map, key, child);
}

void tree_set_text(struct arena *arena, struct tree *map, const char *key, const char *text)
{
    tree_set(map, key, tree_new(arena, TREE_STRING, text, map->line));
}

struct tree *tree_ensure(struct arena *arena, struct tree *map, const char *key,
                         enum tree_type type)
{
    struct tree *found = (struct tree *)tree_get(map, key);
    if (found && found->type == type)
        return found;
    return tree_set(map, key, tree_new(arena, type, NULL, map->line));
}

struct tree *tree_ensure_at(struct arena *arena, struct tree *map, const char *path)
{
    struct texts keys = text_split(arena, path, '.');
    FOR_EACH (key, keys)
        map = tree_ensure(arena, map, *key, TREE_MAP);
    return map;
}

struct tree *tree_append_map(struct arena *arena, struct tree *list)
{
    return tree_append(list, NULL, tree_new(arena, TREE_MAP, NULL, list->line));
}

static struct tree *copy_alone(struct arena *arena, const struct tree *tree, const char *text)
{
    struct tree *copy = tree_new(arena, tree->type, text, tree->line);
    copy->truth = tree->truth;
    copy->respelled = tree->respelled;
    return copy;
}

struct tree *tree_copy(struct arena *arena, const struct tree *tree)
{
    struct tree *copy = copy_alone(arena, tree, arena_strdup(arena, tree->text));
    TREE_FOR_EACH (child, tree)
        tree_append(copy, arena_strdup(arena, child->key), tree_copy(arena, child));
    return copy;
}

const struct tree_mask *tree_mask_find(const struct tree_mask *mask, const char *key)
{
    for (; mask->key; mask++) {
        size_t i = 0;
        while (key[i] && key[i] == mask->key[i])
            i++;
        if (key[i] == mask->key[i] || mask->key[i] == '*')
            return mask;
    }
    return NULL;
}

struct tree *tree_prune(struct arena *arena, const struct tree *tree, const struct tree_mask *mask)
{
    struct tree *copy = copy_alone(arena, tree, tree->text);
    TREE_FOR_EACH (child, tree) {
        const struct tree_mask *inner = mask;
        if (mask && child->key) {
            const struct tree_mask *entry = tree_mask_find(mask, child->key);
            if (!entry)
                continue;
            inner = entry->inner;
        }
        struct tree *kept = tree_prune(arena, child, inner);
        bool emptied = inner && child->key && kept->type == TREE_MAP && kept->count == 0;
        if (!emptied)
            tree_append(copy, child->key, kept);
    }
    return copy;
}
