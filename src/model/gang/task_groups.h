/* YuniKorn's task groups: the shape of a gang, declared before its pods exist. */
#pragma once

#include "base/error.h"
#include "model/pod/pod.h"

enum {
    MOST_DECLARED_MEMBERS = 10000
};

struct task_group {
    const char *name;
    int64_t minimum;
    const struct tree *tree;
};

struct task_groups {
    struct task_group *items;
    size_t count;
};

int task_groups_parse(struct arena *arena, const char *text, struct task_groups *ret,
                      struct error *err);

/* A pod that stands in for a member that does not exist yet, and is never stored. It has the queue,
 * user and priority of the pod that declares the group. Returns a reference. */
const struct pod *task_group_stand_in(struct catalog *catalog, const struct pod *declarer,
                                      const struct task_group *group, int64_t number);
