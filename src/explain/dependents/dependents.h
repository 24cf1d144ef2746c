/* The workloads that would suffer if berth were removed. */
#pragma once

#include "explain/dependents/ties.h"

/* A workload, or a pod that has none. Objects are named by their refs. */
struct dependent {
    const char *ref, *ns;
    struct text_list templates, pods; /* those of its own that have a tie */
    struct text_list to[TIE_COUNT];   /* what they are tied to; empty where there is no tie */
};

struct dependents {
    struct dependent **items; /* in order of ref */
    size_t count, capacity;
};

struct tie_words {
    const char *reason; /* for programs */
    const char *why, *fix;
};

/* Pods and nodes, and then those that have a template. */
enum {
    DEPENDENTS_KIND_COUNT = 8
};
extern const enum kind DEPENDENTS_KINDS[DEPENDENTS_KIND_COUNT];

/* The names that berth's schedulers in the cluster answer to, and "berth". */
struct texts dependents_scheduler_names(struct inquiry *inquiry);

/* The result lasts no longer than the inquiry. */
struct dependents dependents_find(const struct departure *departure);
void dependents_free(struct dependents *dependents);

struct tie_words dependent_explain(const struct departure *departure,
                                   const struct dependent *dependent, enum tie tie);
