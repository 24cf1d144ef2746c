/* Redacted objects as trees, for the commands that explain. Each is stashed as JSON, and parsed
 * when it is first looked into. Most pods of a large cluster never are, so theirs are redacted only
 * then. */
#pragma once

#include "base/index.h"
#include "format/stash.h"
#include "model/object.h"

struct record {
    enum kind kind;
    const char *ns, *name; /* `ns` is empty for a cluster-scoped kind */
    const char *key;       /* "namespace/name", or "name" */
    const char *ref;       /* "Kind/key" */
    const char *uid;       /* may be empty */
    const char *owner;     /* the ref of its controller, or NULL */
    const char *gang;      /* of a pod: the name of its gang, or NULL */
    const char *subject;   /* of an event: the ref of what it is about */
    int64_t created_ms;

    /* Private. */
    int64_t version;
    struct records *records;
    struct stash_ticket ticket;
    const struct tree *tree;
};

struct record_list {
    const struct record **items;
    size_t count, capacity;
};

/* Zeroed, it is empty and ready. It must not move once it has records. */
struct records {
    struct record_list of[KIND_API_COUNT]; /* in order of key, after records_finish */

    /* Private. */
    struct arena arena, scratch;
    struct map by_ref, lists;
    struct stash stash;
    struct buffer text;
};

/* Of two versions of an object the newer stands. Passes over one that has no name. */
void records_add(struct records *records, enum kind kind, const struct tree *whole);
void records_forget(struct records *records, enum kind kind);

/* Call once, after the last records_add and before any of the following. */
void records_finish(struct records *records);
void records_free(struct records *records);

/* NULL if there is none. These take NULL for a ref or a name. */
const struct record *records_get(const struct records *records, const char *ref);
const struct record *records_find(const struct records *records, enum kind kind, const char *ns,
                                  const char *name);
const struct record *records_of(const struct records *records, const struct object *object);

/* Never NULL, and in order of kind and key; events are oldest first. */
const struct record_list *records_children(const struct records *records, const char *ref);
const struct record_list *records_events(const struct records *records, const char *ref);
const struct record_list *records_gang(const struct records *records, const char *ns,
                                       const char *name);

/* For one look at each of many: the tree is made in `arena`, unless the record has one already. */
const struct tree *record_glance(const struct record *record, struct arena *arena);

/* These take NULL for a record, so lookups chain. */
const struct tree *record_tree(const struct record *record);
const struct tree *record_at(const struct record *record, const char *path);
const char *record_text(const struct record *record, const char *path);
const char *record_label(const struct record *record, const char *key);
const char *record_annotation(const struct record *record, const char *key);
const struct tree *record_condition(const struct record *record, const char *type);

const char *event_message(const struct record *event);
int64_t event_time_ms(const struct record *event);

/* "Kind/ns/name", or "Kind/name" if that kind has no namespace. */
const char *ref_make(struct arena *arena, const char *kind, const char *ns, const char *name);
