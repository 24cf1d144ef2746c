/* Whose a pod is: its user, application, queue and gang, as its labels and annotations say. */
#pragma once

#include "base/text.h"
#include "model/object.h"

#include <string.h>

#define YUNIKORN_PREFIX "yunikorn.apache.org/"
#define USER_ANNOTATION YUNIKORN_PREFIX "user.info"
#define TASK_GROUPS_ANNOTATION YUNIKORN_PREFIX "task-groups"
#define TASK_ANNOTATION YUNIKORN_PREFIX "task-group-name"
#define QUEUE_ANNOTATION "berth.dev/queue" /* where a pod was when it was bound */
#define REQUIRED_TOPOLOGY_ANNOTATION "berth.dev/required-topology"
#define PREFERRED_TOPOLOGY_ANNOTATION "berth.dev/preferred-topology"

enum gang_style {
    GANG_NONE,
    GANG_PLUGINS,    /* scheduler-plugins' PodGroup */
    GANG_VOLCANO,    /* Volcano's PodGroup */
    GANG_TASK_GROUPS /* YuniKorn's annotations */
};

/* Labels of nodes, of which all members are to share one value. */
struct topology {
    symbol required;
    struct symbols preferred; /* narrowest first */
};

/* Every member is NULL or zero where the pod says nothing. */
struct membership {
    symbol application; /* "namespace/id"; a gang is one too */
    symbol queue;
    symbol user;
    struct texts groups;

    enum gang_style style;
    symbol gang; /* "namespace/name"; the application's, for task groups */
    symbol task; /* its role in the gang */
    struct topology topology;

    /* Of task groups. */
    symbol task_groups; /* the annotation, which has been checked */
    int64_t timeout_ms;
    bool is_hard;

    int64_t run_time_ms; /* activeDeadlineSeconds */
    bool shuns_preemption;
};

/* Never NULL. */
const struct membership *membership_decode(struct decoder *decoder, const struct tree *tree,
                                           const struct object *object);

/* The gang of a pod that is not decoded. The name has no namespace, and is NULL for GANG_NONE. */
enum gang_style membership_find_gang(const struct tree *pod, const char **ret_name);

/* Without its namespace. */
static inline const char *membership_gang_name(const struct membership *membership)
{
    return strchr(membership->gang->text, '/') + 1;
}

bool membership_equal(const struct membership *a, const struct membership *b);
struct topology topology_decode(struct decoder *decoder, const struct tree *tree);
