/* A gang as it stands in the cluster: what it needs, and which members it has. */
#pragma once

#include "model/cluster.h"
#include "model/gang/group.h"
#include "model/gang/task_groups.h"

struct gang_role {
    const char *name;
    int64_t minimum;
    int64_t present;                   /* as the roster's */
    const struct task_group *declared; /* NULL unless it is a task group */
};

struct pods {
    const struct pod **items;
    size_t count;
};

/* Borrows from the cluster, until that changes. */
struct roster {
    enum gang_style style;
    const char *key, *name;
    const struct pod_group *group; /* NULL if it has none, or that is missing */
    const struct pod *declarer;    /* the oldest member that declares task groups, or NULL */
    struct topology topology;

    int64_t minimum;
    SPAN(struct gang_role) roles;

    /* Each oldest first. */
    struct pods bound;     /* running or about to, on a node that is known */
    struct pods binding;   /* on their way to a node */
    struct pods waiting;   /* neither, and not gated */
    struct pods stand_ins; /* that hold room for members yet to come */
    int64_t succeeded, failed;
    int64_t present; /* bound, binding or succeeded */
};

/* `key` is "namespace/name". */
struct roster roster_gather(struct arena *arena, const struct cluster *cluster,
                            enum gang_style style, const char *key);
struct roster roster_of(struct arena *arena, const struct cluster *cluster, const struct pod *pod);

/* NULL if the pod has no role with a minimum. */
struct gang_role *roster_role(const struct roster *roster, const struct pod *pod);

/* How many more must be present before every minimum is met. */
int64_t roster_lack(const struct roster *roster);

/* Whether counting the pod would lessen that. */
bool roster_needs(const struct roster *roster, const struct pod *pod);

/* Counts one more member as present. */
void roster_count(struct roster *roster, const struct pod *pod);

/* Whether a member has been given a node, so that the rest are owed theirs. */
static inline bool roster_has_begun(const struct roster *roster)
{
    return roster->bound.count + roster->binding.count > 0;
}

/* A PodGroup's, or NULL. */
const struct pod_group *pod_group_of(const struct cluster *cluster, const struct pod *pod);

/* The node of a member, bound or held, or NULL. */
const struct host *member_host(const struct cluster *cluster, const struct pod *pod);
