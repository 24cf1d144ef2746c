/* Plays the scheduler on a cluster that stands still: every write succeeds, and at once. */
#pragma once

#include "control/control.h"

struct plan_entry {
    const struct pod *pod;
    const struct hold *hold;  /* where it goes, or NULL */
    struct decision *refusal; /* why not, if it goes nowhere */
    VEC(const struct pod *) evicts;
};

struct plan {
    VEC(struct plan_entry) entries;

    /* Private. */
    struct arena arena;
    VEC(const struct object *) kept;
};

struct plan_options {
    struct control_settings control;
    int64_t now_ms;
    /* In order of creation, each once and for all, with no sight of later pods and no evictions. */
    bool one_by_one;
};

/* Decides those of the cluster's pending pods, and leaves the cluster as it would then be. The
 * entries are by priority and age. */
struct plan plan_make(struct cluster *cluster, const struct pod *const *pods, size_t count,
                      struct plan_options options);

/* The room that a scheduler would be keeping for its waiting pods and its gangs, before it places
 * any. The holds are not left in the cluster, and last as long as `plan`. */
struct holds plan_find_kept_room(struct plan *plan, struct cluster *cluster,
                                 struct plan_options options);

/* Adds a pod that was decided elsewhere: it has a hold, or else a refusal with no preemption. */
void plan_add(struct plan *plan, const struct pod *pod, const struct hold *hold,
              const struct decision *refusal);

/* Before its cluster is freed. */
void plan_free(struct plan *plan);
