/* DeviceClasses, ResourceClaims, and the claims that a pod names. */
#pragma once

#include "model/dra/slice.h"

#define DEVICE_FINALIZER "resource.kubernetes.io/delete-protection"

/* The API's limits, for one claim. */
enum {
    MOST_DEVICE_GRANTS = 32,
    MOST_DEVICE_CONSUMERS = 256
};

struct device_class {
    struct object meta;
    struct symbols selectors;
    const struct tree *config; /* a list, or NULL */
    symbol extended_resource;
};

/* One way to meet a request: the only one, or one of its firstAvailable. */
struct device_ask {
    const char *name; /* "request" or "request/subrequest" */
    symbol class_name;
    symbol resource; /* under which queues count its devices */
    struct symbols selectors;
    int32_t count; /* 0 for all that match */
    bool is_admin;
    struct tolerations tolerations;
    const struct tree *written_tolerations;
    struct device_amounts capacity;
};

struct device_request {
    SPAN(struct device_ask) asks; /* best first */
};

struct device_constraint {
    struct symbols requests; /* none means all */
    const char *attribute;
    bool must_differ;
};

/* One device of an allocation. */
struct device_grant {
    const struct device_claim *claim;
    const struct device_ask *ask; /* NULL if the claim has none of that name */
    const char *id;
    size_t position; /* in the allocation */
    bool is_admin, is_share;
    struct device_amounts consumed; /* by a share */

    /* Only of a grant that berth has chosen and may have to write. */
    const struct device *device;
    const struct device_class *device_class;
};

struct device_grants {
    struct device_grant *items;
    size_t count;
};

struct device_claim {
    struct object meta;
    SPAN(struct device_request) requests;
    SPAN(struct device_constraint) constraints;
    const struct tree *config; /* a list, or NULL */
    symbol owner_uid, owner_name;
    struct symbols finalizers;
    bool has_finalizer; /* the scheduler's */

    bool is_allocated;
    bool has_binding_conditions;
    struct device_grants grants;
    struct node_selector nodes;
    struct symbols consumers; /* the UIDs in reservedFor */
};

/* How one claim of a pod is met: as it is allocated, or as it is to be. */
struct device_choice {
    const struct device_claim *claim;
    struct device_grants grants;
};

struct device_choices {
    struct device_choice *items;
    size_t count;
};

/* An entry of spec.resourceClaims that needs a claim. */
struct claim_use {
    symbol key;           /* NULL until the claim has been made from its template */
    symbol template_name; /* NULL if the pod names the claim itself */
};

struct claim_uses {
    struct claim_use *items; /* no key is there twice */
    size_t count;
};

void device_class_decode(struct decoder *decoder, const struct tree *tree, struct object *object);
void device_claim_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* A hand-written pod's template makes the claim "<pod>-<entry>". */
struct claim_uses claim_uses_decode(struct decoder *decoder, const struct tree *tree,
                                    const struct object *pod);

bool device_claim_is_reserved_for(const struct device_claim *claim, const struct object *pod);

/* Whether `name` is that of the ask, or of the request that it is a subrequest of. */
bool device_ask_is_named(const struct device_ask *ask, const char *name);

/* A deep copy that has references of its own, which device_choices_release gives up. */
struct device_choices device_choices_copy(struct arena *arena, struct device_choices choices);
void device_choices_release(struct device_choices choices);

/* NULL if there is none for the claim of that key. */
const struct device_choice *device_choices_find(struct device_choices choices, const char *key);
