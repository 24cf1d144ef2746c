/* What every object has. Objects never change once decoded, and are shared by counting. */
#pragma once

#include "model/kind.h"
#include "model/labels.h"

struct object {
    enum kind kind;
    uint32_t references;
    const char *key; /* "namespace/name", or "name" */
    const char *name;
    symbol ns;
    const char *uid, *version; /* empty in a hand-written file */
    struct labels labels;
    int64_t created_ms, deleted_ms; /* 0 if unset; deleted_ms is when it should be gone */
    struct fault fault;
    struct storage storage;
};

/* An object that needs no fields of its own, only its tree. */
struct kept {
    struct object meta;
    const struct tree *tree;
};

/* Always returns an object, so that one bad object stops nothing: check its `fault`. Its name is
 * empty if it has none. */
const struct object *object_decode(struct catalog *catalog, enum kind kind,
                                   const struct tree *tree);

const struct object *object_retain(const struct object *object);
void object_release(const struct object *shared);
DEFINE_AUTO(const struct object *, object_release);

/* Appends the key that the object in `tree` has, or would have once decoded. */
void object_put_key(struct buffer *out, bool namespaced, const struct tree *tree);

/* Whether the object has been through an API server, as opposed to being written by hand. */
bool object_was_stored(const struct tree *tree);

/* Whether `a` is known to be a later version than `b`. What is written by hand is yet to be
 * applied, and so is later than what is stored. */
bool object_is_newer(const struct object *a, const struct object *b);

/* The entry of metadata.ownerReferences that controls the object, or NULL. */
const struct tree *object_controller(const struct tree *tree);

/* The annotation's node, which is a scalar, or NULL. */
const struct tree *object_annotation(struct decoder *decoder, const struct tree *tree,
                                     const char *key);

/* For qsort over an array of pointers to objects. */
int object_compare_keys(const void *a, const void *b);

void kept_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
