/* The newest version of one object, followed by name. */
#pragma once

#include "base/error.h"
#include "kube/reflector.h"

/* The owner fills in the first part, whose texts are borrowed. It must not move once started. */
struct mirror {
    const char *group, *resource, *ns, *name;
    loop_callback *on_change;
    void *context;

    const struct tree *object; /* NULL if there is none; valid until the next change */
    bool is_current;           /* false while it is listed, or the watch is down */
    struct error failure;      /* why it cannot be read; empty if it can */

    /* Private. */
    struct reflector *reflector;
    struct arena arena;
    char *selector;
};

void mirror_start(struct mirror *mirror, struct kube_client *client);
void mirror_stop(struct mirror *mirror);
