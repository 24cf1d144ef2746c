/* A PodGroup, of scheduler-plugins or of Volcano. */
#pragma once

#include "model/pod/membership.h"
#include "model/queue/holdings.h"

struct role_minimum {
    symbol name;
    int32_t members;
};

/* Of Volcano's. Each text may be NULL. */
struct group_condition {
    const char *type, *reason, *message;
    int64_t since_ms;
};

struct pod_group {
    struct object meta;
    int32_t minimum;
    SPAN(struct role_minimum) roles;
    symbol queue;
    struct caps least;  /* minResources, less the cards if it asks for shares of them */
    int64_t timeout_ms; /* 0 if it sets none */
    struct topology topology;
    const char *unsupported; /* a constraint that berth cannot judge, or NULL */

    /* Its status. */
    symbol phase;
    int32_t running, succeeded, failed;
    SPAN(struct group_condition) conditions;
};

void pod_group_decode(struct decoder *decoder, const struct tree *tree, struct object *object);

/* Whether its members could be decided differently under the two. Either may be NULL. */
bool pod_group_differs(const struct pod_group *a, const struct pod_group *b);

/* Of a style that has PodGroups. */
enum kind pod_group_kind(enum gang_style style);
