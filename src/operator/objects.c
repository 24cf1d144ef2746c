#include "operator/objects.h"

#include <inttypes.h>

#include "format/json.h"
#include "model/object.h"

const char *name_of(const struct tree *object)
{
    return text_or(tree_text_at(object, "metadata.name"), "");
}

const char *namespace_of(const struct tree *object)
{
    return tree_text_at(object, "metadata.namespace");
}

static const char *entry_of(const struct tree *object, const char *path, const char *key)
{
    const struct tree *entry = tree_get(tree_at(object, path), key);
    return entry ? entry->text : NULL;
}

const char *label_of(const struct tree *object, const char *key)
{
    return entry_of(object, "metadata.labels", key);
}

const char *annotation_of(const struct tree *object, const char *key)
{
    return entry_of(object, "metadata.annotations", key);
}

const struct tree *condition_of(const struct tree *object, const char *type)
{
    return tree_find(tree_at(object, "status.conditions"), "type", type);
}

bool condition_holds(const struct tree *object, const char *type)
{
    return tree_is_at(condition_of(object, type), "status", "True");
}

bool is_being_deleted(const struct tree *object)
{
    return tree_at(object, "metadata.deletionTimestamp");
}

bool is_controlled_by(const struct tree *object, const struct tree *owner)
{
    return tree_is_at(object_controller(object), "uid", tree_text_at(owner, "metadata.uid"));
}

bool has_labels(const struct tree *object, const struct tree *labels)
{
    TREE_FOR_EACH (label, labels)
        if (!text_equal(label_of(object, label->key), label->text))
            return false;
    return true;
}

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

/* The API server leaves out what is empty, and respells quantities. */
static bool covers_scalar(const struct tree *live, const struct tree *wanted)
{
    if (!live || !live->text)
        return !live && (!wanted->text || words_contain(WORDS("", "false"), wanted->text));
    wide a, b;
    bool is_quantity = words_contain(WORDS("requests", "limits"), text_or(wanted->parent->key, ""));
    return text_equal(live->text, wanted->text) ||
           (is_quantity && wanted->text && quantity_parse(live->text, &a) &&
            quantity_parse(wanted->text, &b) && a == b);
}

/* A list of named things is merged by name, and any other is replaced whole. No further container
 * is let be. */
static bool covers_list(const struct tree *live, const struct tree *wanted)
{
    bool is_merged = tree_get(tree_first(wanted), "name");
    const struct tree *next = tree_first(live);
    if ((!is_merged || text_equal(wanted->key, "containers")) &&
        tree_count(live) != tree_count(wanted))
        return false;
    TREE_FOR_EACH (item, wanted) {
        if (!covers(is_merged ? tree_find(live, "name", tree_text_at(item, "name")) : next, item))
            return false;
        next = next ? next->next : NULL;
    }
    return true;
}

bool covers(const struct tree *live, const struct tree *wanted)
{
    if (wanted->type == TREE_LIST)
        return covers_list(live, wanted);
    if (wanted->type != TREE_MAP)
        return covers_scalar(live, wanted);
    bool is_replaced_whole =
        words_contain(WORDS("nodeSelector", "selector"), text_or(wanted->key, ""));
    if (is_replaced_whole && tree_count(live) != tree_count(wanted))
        return false;
    TREE_FOR_EACH (entry, wanted)
        if (!covers(tree_get(live, entry->key), entry))
            return false;
    return true;
}
