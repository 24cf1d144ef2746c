#include "model/manifest.h"

#include "base/text.h"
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
