#include "format/items.h"

#include "base/text.h"

enum {
    MOST_UNTYPED_ITEMS = 1000 * 1000
};

static void learn_type(struct item_list *list, const struct tree *head)
{
    const char *kind = tree_text_at(head, "kind");
    if (!kind || !text_ends_with(kind, "List") || text_equal(kind, "List"))
        return;
    list->kind = arena_strndup(&list->arena, kind, strlen(kind) - strlen("List"));
    list->api_version = arena_strdup(&list->arena, tree_text_at(head, "apiVersion"));
}

static bool is_untyped(const struct tree *item)
{
    return item->type == TREE_MAP && !tree_get(item, "kind");
}

static int deliver(const struct item_list *list, const struct item_sink *sink, struct tree *item,
                   struct arena *arena, struct error *err)
{
    if (list->kind && is_untyped(item)) { /* copies, since a sink may keep it past the list */
        tree_set_text(arena, item, "kind", arena_strdup(arena, list->kind));
        if (list->api_version)
            tree_set_text(arena, item, "apiVersion", arena_strdup(arena, list->api_version));
    }
    return sink->item(sink->context, item, err);
}

void item_list_begin(struct item_list *list, const struct tree *head)
{
    item_list_free(list);
    learn_type(list, head);
}

int item_list_add(struct item_list *list, const struct item_sink *sink, struct tree *item,
                  struct arena *item_arena, struct error *err)
{
    if (item->type == TREE_NULL)
        return 0;
    /* With sorted keys, "items" comes before "kind". */
    if (!list->kind && is_untyped(item)) {
        if (list->untyped.count == MOST_UNTYPED_ITEMS)
            return error_set(err, "line %u: over %d items have no kind; put the list's first",
                             item->line, MOST_UNTYPED_ITEMS);
        VEC_PUSH(list->untyped, tree_copy(&list->arena, item));
        return 0;
    }
    return deliver(list, sink, item, item_arena, err);
}

int item_list_end(struct item_list *list, const struct item_sink *sink, const struct tree *whole,
                  struct error *err)
{
    learn_type(list, whole);
    FOR_EACH (item, list->untyped)
        if (deliver(list, sink, *item, &list->arena, err) < 0)
            return -1;
    return sink->list_end ? sink->list_end(sink->context, whole, err) : 0;
}

void item_list_free(struct item_list *list)
{
    arena_free(&list->arena);
    VEC_FREE(list->untyped);
    *list = (struct item_list){0};
}
