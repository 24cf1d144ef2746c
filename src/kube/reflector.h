/* Follows one resource: a consistent list in pages, then a watch, resumed whenever it ends and
 * preceded by a new list whenever it cannot be. It keeps trying until it is freed. */
#pragma once

#include "format/tree.h"
#include "kube/client.h"

enum reflection_type {
    REFLECT_LIST_BEGIN, /* may come again before the end, if the list has to start over */
    REFLECT_PUT,        /* object */
    REFLECT_REMOVE,     /* object */
    REFLECT_LIST_END,   /* resource_version */
    REFLECT_LOST,       /* status, failure: what was seen is going stale */
    REFLECT_RESUMED,    /* after that, with nothing missed */
};

struct reflection {
    enum reflection_type type;
    const struct tree *object;
    int status;
    const char *failure;
    const char *resource_version;
};

/* The texts are borrowed. The callback must not free the reflector. */
struct reflector_options {
    const char *group, *resource;
    const char *field_selector, *ns; /* optional */
    const char *version;             /* NULL for v1 */
    const char *listed_at;           /* to begin with a watch: the resource version of a list */
    bool lists_only;
    bool may_be_absent; /* so a 403 counts as a 404 if the API is not served at all */
    void (*callback)(void *context, const struct reflection *reflection);
    void *context;
};

struct reflector;

struct reflector *reflector_start(struct kube_client *client, struct reflector_options options);
void reflector_free(struct reflector *reflector);
