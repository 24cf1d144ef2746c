/* A copy of the parts that matter of one resource's objects, kept current. */
#pragma once

#include "base/text.h"
#include "kube/reflector.h"

#define MIRROR_LOADING "the cluster is being read"

/* The texts and the mask are borrowed. */
struct mirror_options {
    const char *group, *version, *resource;
    const char *ns, *field_selector;          /* optional */
    const struct tree_mask *mask;             /* NULL keeps all */
    bool (*keeps)(const struct tree *object); /* optional */
    loop_callback *on_change;                 /* of anything that is kept, or of a failure */
    void *context;
    bool may_be_absent; /* as for a reflector */
};

struct trees {
    const struct tree **items;
    size_t count;
};

struct mirror;

struct mirror *mirror_start(struct kube_client *client, struct mirror_options options);

/* Takes NULL. */
void mirror_free(struct mirror *mirror);

/* Why it is not to be acted on, or NULL. A resource that the cluster lacks is simply empty. */
const char *mirror_failure(const struct mirror *mirror);
bool mirror_is_absent(const struct mirror *mirror);

/* Objects last until the loop runs again. `ns` is NULL for one that has none. */
const struct tree *mirror_get(const struct mirror *mirror, const char *ns, const char *name);

/* By namespace and name. */
struct trees mirror_list(const struct mirror *mirror, struct arena *arena);
