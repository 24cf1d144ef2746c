/* What a pod is for in a GPU node's stack, told from what it runs, selects and mounts. Its name is
 * the last resort. */
#pragma once

#include "explain/makers.h"

enum role {
    ROLE_NONE,
    ROLE_DISCOVERY, /* Node Feature Discovery, whose labels the rest select */
    ROLE_DRIVER,
    ROLE_TOOLKIT,
    ROLE_VALIDATOR,
    ROLE_PLUGIN, /* a device plugin, or a DRA driver's */
    ROLE_HELPER, /* a labeller, an exporter and the like */
    ROLE_WORKLOAD,
};

struct purpose {
    enum role role;
    const struct maker *maker; /* NULL if it serves any */
    bool is_dra;               /* it is a DRA driver */
    bool shares;               /* it is HAMi's plugin */
    bool is_own;               /* it is berth's agent */
};

/* Of a pod or a pod template. */
struct purpose purpose_of(const struct tree *pod, const char *name);

/* Whether the container's image, command line or name has any of the words. */
bool container_mentions(const struct tree *container, const char *const *words);

/* The value of one of its variables, or NULL. */
const char *container_variable(const struct tree *container, const char *name);

/* Adds the comma-separated values that its command line gives a flag. */
void container_list_flag(struct arena *arena, const struct tree *container, const char *flag,
                         struct text_list *values);

/* Whether it has a role for that maker's hardware, or for any if that is NULL. */
bool purpose_serves(struct purpose purpose, const struct maker *maker);
