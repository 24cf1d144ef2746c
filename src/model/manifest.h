/* What any Kubernetes object has, read from its tree. Each takes NULL for the object. */
#pragma once

#include "format/tree.h"

/* Empty if it has none. */
const char *name_of(const struct tree *object);

/* NULL if it has none. */
const char *namespace_of(const struct tree *object);
const char *label_of(const struct tree *object, const char *key);
const char *annotation_of(const struct tree *object, const char *key);
const struct tree *condition_of(const struct tree *object, const char *type);

bool condition_holds(const struct tree *object, const char *type);
bool is_being_deleted(const struct tree *object);
bool is_controlled_by(const struct tree *object, const struct tree *owner);

/* Whether the object has every label in that map. */
bool has_labels(const struct tree *object, const struct tree *labels);
