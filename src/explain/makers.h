/* The makers of accelerators whose nodes berth can explain. It schedules the cards of only some. */
#pragma once

#include "model/node.h"

struct maker {
    const char *name;
    const char *resource;        /* the usual one; its others have the same domain */
    const char *module;          /* in the kernel */
    const char *const *words;    /* in its images, and in the models that clouds label nodes with */
    const char *const *labels;   /* starts of the keys that mark its hardware */
    const char *const *machines; /* starts of the instance types that have it */
};

/* Each returns NULL if there is none. */
const struct maker *maker_of_resource(const char *name);
const struct maker *maker_named_in(const char *text);

/* "label k=v" or "taint k", if that shows that the node has this maker's hardware. */
const char *maker_sign_on(struct arena *arena, const struct maker *maker, const struct node *node);

/* The first maker that the node offers a resource of, or else shows a sign of. */
const struct maker *maker_of_node(const struct node *node);

bool resource_is_accelerator(const char *name);

/* The name of the first accelerator of which there is any. */
const char *resources_accelerator(const struct resources *resources);
