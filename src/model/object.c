#include "model/object.h"

#include "base/text.h"

void object_put_key(struct buffer *out, bool namespaced, const struct tree *tree)
{
    if (namespaced) {
        buffer_puts(out, text_or(tree_text_at(tree, "metadata.namespace"), "default"));
        buffer_putc(out, '/');
    }
    buffer_puts(out, text_or(tree_text_at(tree, "metadata.name"), ""));
}

static const char *keep_text(struct decoder *decoder, const struct tree *metadata, const char *key)
{
    const char *text = tree_text_at(metadata, key);
    return text ? arena_strdup(&decoder->arena, text) : "";
}

static void decode_metadata(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    const struct tree *metadata = decode_map(decoder, tree, "metadata");
    const char *name = text_or(decode_text(decoder, metadata, "name"), "");
    if (!*name)
        decode_fail(decoder, metadata ? metadata : tree, "%s is missing",
                    metadata ? "\"name\"" : "metadata.name");

    bool namespaced = KINDS[object->kind].namespaced;
    SCOPED(buffer_free) struct buffer key = {0};
    object_put_key(&key, namespaced, tree);
    object->key = arena_strdup(&decoder->arena, key.bytes);
    object->name = object->key + key.length - strlen(name);
    if (namespaced)
        object->ns =
            decode_intern(decoder, text_or(decode_text(decoder, metadata, "namespace"), "default"));

    object->uid = keep_text(decoder, metadata, "uid");
    object->version = keep_text(decoder, metadata, "resourceVersion");
    object->labels = labels_decode(decoder, metadata, "labels");
    object->created_ms = decode_time(decoder, metadata, "creationTimestamp");
    object->deleted_ms = decode_time(decoder, metadata, "deletionTimestamp");
}

const struct object *object_decode(struct catalog *catalog, enum kind kind, const struct tree *tree)
{
    struct decoder decoder = {.catalog = catalog};
    struct object *object = arena_alloc(&decoder.arena, 1, KINDS[kind].size);
    object->kind = kind;
    object->references = 1;

    /* Faults are named from the object down, even inside a watch event or a workload. */
    struct tree *root = (struct tree *)tree, *parent = MOVE(root->parent);
    decode_metadata(&decoder, tree, object);
    if (KINDS[kind].decode)
        KINDS[kind].decode(&decoder, tree, object);
    root->parent = parent;

    object->fault = decoder.fault;
    decoder_finish(&decoder, &object->storage);
    arena_reset(&catalog->scratch);
    return object;
}

const struct object *object_retain(const struct object *object)
{
    ((struct object *)object)->references++;
    return object;
}

void object_release(const struct object *shared)
{
    struct object *object = (struct object *)shared;
    assert(object->references > 0);

    if (--object->references > 0)
        return;
    if (KINDS[object->kind].release)
        KINDS[object->kind].release(object);
    storage_free(&object->storage);
}

bool object_was_stored(const struct tree *tree)
{
    return text_or(tree_text_at(tree, "metadata.resourceVersion"), NULL);
}

bool object_is_newer(const struct object *a, const struct object *b)
{
    if (!*a->version)
        return *b->version;

    int64_t version_a, version_b;
    return text_to_int(a->version, &version_a) && text_to_int(b->version, &version_b) &&
           version_a > version_b;
}

const struct tree *object_controller(const struct tree *tree)
{
    const struct tree *owners = tree_at(tree, "metadata.ownerReferences");
    TREE_FOR_EACH (owner, owners) {
        const struct tree *controls = tree_get(owner, "controller");
        if (controls && controls->truth)
            return owner;
    }
    /* A trimmed dump may have lost the flag. */
    return tree_get(tree_first(owners), "controller") ? NULL : tree_first(owners);
}

const struct tree *object_annotation(struct decoder *decoder, const struct tree *tree,
                                     const char *key)
{
    const struct tree *annotations = decode_map(decoder, tree_get(tree, "metadata"), "annotations");
    return decode_text(decoder, annotations, key) ? tree_get(annotations, key) : NULL;
}

int object_compare_keys(const void *a, const void *b)
{
    return strcmp((*(const struct object *const *)a)->key, (*(const struct object *const *)b)->key);
}

void kept_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    ((struct kept *)object)->tree = tree_copy(&decoder->arena, tree);
}
