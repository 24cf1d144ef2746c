/* Kubernetes input is a run of documents, each one object or a list of them under "items". The
 * readers hand over one item at a time, so that memory follows the largest item, not the input. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "format/tree.h"

/* Several times what etcd stores in one object. */
enum {
    ITEM_MAX_BYTES = 32 << 20
};

/* Trees are valid during the call only. A negative result stops the reader and is its result. */
struct item_sink {
    /* A document that is no list, or an item of one. An item of a typed list, such as a PodList,
     * has been given the "kind" and "apiVersion" that the API server leaves out. */
    int (*item)(void *context, const struct tree *item, struct error *err);
    /* Optional. After a list's last item: the list itself, with its metadata and no items. */
    int (*list_end)(void *context, const struct tree *list, struct error *err);
    void *context;
    /* Optional. A reader may reset this and build a whole tree in it. The sink may then keep that
     * tree, by putting another arena in this one's place. */
    struct arena *arena;
};

/* For the readers: one list on its way to a sink. Zeroed, it is ready. */
struct item_list {
    struct arena arena;
    const char *kind, *api_version; /* of the items, once the list has said */
    VEC(struct tree *) untyped;     /* items that came before the list's "kind" */
};

/* `head` has the list's fields that precede its items, or is NULL for a bare array. */
void item_list_begin(struct item_list *list, const struct tree *head);
int item_list_add(struct item_list *list, const struct item_sink *sink, struct tree *item,
                  struct arena *item_arena, struct error *err);
int item_list_end(struct item_list *list, const struct item_sink *sink, const struct tree *whole,
                  struct error *err);
void item_list_free(struct item_list *list);
