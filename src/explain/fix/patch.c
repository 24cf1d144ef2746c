#include "explain/fix/patch.h"

static const char *merge_key(const char *list)
{
    if (words_contain(WORDS("containers", "initContainers"), list))
        return "name";
    return text_equal(list, "topologySpreadConstraints") ? "topologyKey" : NULL;
}

void patch_apply(struct arena *arena, struct tree *target, const struct tree *patch)
{
    TREE_FOR_EACH (field, patch) {
        const char *key = merge_key(field->key);
        if (field->type == TREE_NULL) {
            tree_remove(target, field->key);
        } else if (field->type == TREE_MAP) {
            patch_apply(arena, tree_ensure(arena, target, field->key, TREE_MAP), field);
        } else if (field->type == TREE_LIST && key) {
            struct tree *list = tree_ensure(arena, target, field->key, TREE_LIST);
            TREE_FOR_EACH (item, field) {
                struct tree *match = (struct tree *)tree_find(list, key, tree_text_at(item, key));
                patch_apply(arena, match ? match : tree_append_map(arena, list), item);
            }
        } else {
            tree_set(target, field->key, tree_copy(arena, field));
        }
    }
}

struct tree *patch_item(struct arena *arena, struct tree *patch, const char *list, const char *name)
{
    struct tree *items = tree_ensure(arena, tree_ensure_at(arena, patch, "spec"), list, TREE_LIST);
    struct tree *item = (struct tree *)tree_find(items, merge_key(list), name);
    if (!item) {
        item = tree_append_map(arena, items);
        tree_set_text(arena, item, merge_key(list), name);
    }
    return item;
}

void patch_delete(struct arena *arena, struct tree *map, const char *key)
{
    tree_set(map, key, tree_new(arena, TREE_NULL, NULL, 0));
}

void patch_add_toleration(struct arena *arena, struct tree *list, const struct taint *taint)
{
    struct tree *toleration = tree_append_map(arena, list);
    tree_set_text(arena, toleration, "key", symbol_text(taint->key));
    tree_set_text(arena, toleration, "operator", taint->value ? "Equal" : "Exists");
    if (taint->value)
        tree_set_text(arena, toleration, "value", taint->value->text);
    tree_set_text(arena, toleration, "effect", taint_effect_name(taint->effect));
}
