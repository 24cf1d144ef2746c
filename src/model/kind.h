/* Every kind of object that berth reads. Watches and RBAC rules follow from this one table. */
#pragma once

#include "model/decode.h"

enum kind {
    KIND_NODE,
    KIND_POD,
    KIND_NAMESPACE,
    KIND_CLAIM,
    KIND_VOLUME,
    KIND_STORAGE_CLASS,
    KIND_CSI_NODE,
    KIND_CSI_DRIVER,
    KIND_CSI_CAPACITY,
    KIND_ATTACHMENT,
    KIND_BUDGET,
    KIND_QUOTA,
    KIND_OWN_QUEUES,
    KIND_YUNIKORN_QUEUES,
    KIND_VOLCANO_GROUP,
    KIND_PLUGINS_GROUP,
    KIND_TOPOLOGY,
    KIND_PRIORITY_CLASS,
    KIND_RUNTIME_CLASS,
    KIND_LIMIT_RANGE,
    KIND_TYPED_COUNT,

    /* The engine has no use for these. They are never decoded, and are kept only as records. */
    KIND_DEPLOYMENT = KIND_TYPED_COUNT,
    KIND_REPLICA_SET,
    KIND_STATEFUL_SET,
    KIND_DAEMON_SET,
    KIND_JOB,
    KIND_CRON_JOB,
    KIND_KAI_GROUP,
    KIND_REVISION,
    KIND_EVENT,
    KIND_CONFIG_MAP,
    KIND_SERVICE,
    KIND_ENDPOINTS,
    KIND_LEASE,
    KIND_MUTATING_HOOKS,
    KIND_VALIDATING_HOOKS,
    KIND_CLUSTER_ROLE,
    KIND_CLUSTER_BINDING,
    KIND_DEVICE_CLASS,
    KIND_DEVICE_CLAIM,
    KIND_DEVICE_TEMPLATE,
    KIND_DEVICE_SLICE,
    KIND_CLUSTER_POLICY,
    KIND_DEVICE_CONFIG,
    KIND_VOLCANO_QUEUE,
    KIND_ELASTIC_QUOTA,
    KIND_KUEUE_WORKLOAD,
    KIND_LOCAL_QUEUE,
    KIND_CLUSTER_QUEUE,
    KIND_API_COUNT,

    KIND_HOLD = KIND_API_COUNT, /* berth's own, and never stored */
    KIND_COUNT,
};

/* Whoever reads the kinds of one of these reads those before it too. */
enum kind_need {
    NEEDED_ALWAYS,     /* nothing is scheduled without it */
    NEEDED_BY_SOME,    /* without it, the pods that depend on it wait */
    NEEDED_FOR_DRAFTS, /* to fill in a manifest as the API server would; never watched */
    NEEDED_FOR_WHY,
    NEEDED_FOR_DEPENDENTS,
    NEEDED_FOR_DOCTOR,
};

/* How much of a kind the cluster holds. Anything but READY means unknown, never empty. */
enum kind_state {
    STATE_READY,
    STATE_LOADING,
    STATE_FORBIDDEN,
    STATE_ABSENT,
    STATE_FAILING,
    STATE_OMITTED, /* from files, though every cluster has some */
    STATE_PARTIAL, /* only one namespace could be read */
};

struct object;

struct kind_info {
    const char *name, *group, *resource;
    bool namespaced;
    enum kind_need need;
    const char *versions; /* to try, best first, joined by commas */

    /* Of a typed kind. */
    size_t size; /* of its struct, which starts with a struct object */
    void (*decode)(struct decoder *decoder, const struct tree *tree, struct object *object);
    void (*release)(struct object *object); /* optional: what its storage does not cover */
    const char *only_name;                  /* if the kind is just those objects of its resource */
};

extern const struct kind_info KINDS[KIND_COUNT];

/* By "kind" and the group in "apiVersion", so that a custom resource of the same name is passed
 * over. False if berth does not read it. */
bool kind_identify(const struct tree *tree, enum kind *ret);

/* The same, but only of the typed kinds. */
bool kind_of(const struct tree *tree, enum kind *ret);

/* Whether `api_version`, if there is one, is in that group. */
bool kind_in_group(const char *api_version, const char *group);

/* What narrows a list of its resource to the kind, or NULL. */
const char *kind_field_selector(enum kind kind);

/* Its resource, with what tells it from other kinds of the same resource. */
const char *kind_label(enum kind kind);

/* Whether it is a custom resource, which most clusters lack. */
bool kind_is_custom(enum kind kind);

const char *kind_state_name(enum kind_state state);
