/* How every queue stands: what `berth queues`, the metrics and the REST API all show. */
#pragma once

#include "engine/queue/limits.h"

enum figure {
    FIGURE_HELD,
    FIGURE_TERMINATING,
    FIGURE_PROMISED,
    FIGURE_ASKED, /* at least, by the pods that wait, with a promise or without */
    FIGURE_GUARANTEED,
    FIGURE_MAX, /* the root's is what the nodes offer */
    FIGURE_COUNT
};

enum {
    FIGURE_UNSET = -1 /* only a guarantee or a max can be */
};

extern const char *const FIGURE_NAMES[FIGURE_COUNT];

struct resource_figures {
    const char *name;
    wide milli[FIGURE_COUNT];
    bool is_cards;
    bool is_set;     /* the queue's terms guarantee or limit it */
    bool is_notable; /* it is either of those, CPU or memory */
};

/* Whether it is worth listing: a guarantee or a max that is set, or another figure above zero. */
static inline bool resource_has_figure(const struct resource_figures *figures, enum figure figure)
{
    return figures->milli[figure] > (figure >= FIGURE_GUARANTEED ? FIGURE_UNSET : 0);
}

/* Of a queue and all below it. */
struct queue_report {
    const struct queue *queue;
    const struct queue_report *parent;
    VEC(const struct queue_report *) children; /* in order of name */
    bool is_leaf;

    SPAN(struct resource_figures) resources; /* cards, CPU, memory, then the rest by name */
    int64_t share;                           /* as queue_share */
    size_t running_applications;
    size_t waiting_applications; /* that hold nothing yet */
    size_t waiting_pods;
    const struct pod *oldest_waiting; /* or NULL */
    int32_t top_priority;             /* of the pods that wait */

    /* Private. */
    struct holdings asked;
    struct map claimants;
};

struct waiting_pod {
    const struct pod *pod;
    const struct queue *queue; /* NULL if none takes it */
    const char *rejection;     /* and then why, in words */
};

/* Borrows from the cluster, until that changes. */
struct queue_survey {
    struct cluster *cluster;
    const struct queue_books *books;
    const struct object *source; /* the ConfigMap in force, with its fault; or NULL */
    bool is_source_unread;       /* there may be one that could not be listed */

    /* Each before its children. A queue that a rule created is left out while it is idle. */
    VEC(struct queue_report *) queues;
    VEC(struct waiting_pod) waiting; /* in no order; gated pods do not wait for a queue */
    size_t rejected_pods;

    /* Pods that name a queue or run under YuniKorn, but whose scheduler's pods are not counted. */
    size_t uncounted_pods;
    const char *uncounted_scheduler; /* the first by name */

    /* Private. */
    struct map by_path;
    struct arena arena;
};

/* The cluster's books must have been configured. They may open queues; nothing else changes. */
struct queue_survey queue_survey_take(struct cluster *cluster);
void queue_survey_free(struct queue_survey *survey);

/* The path is in lower case. NULL if there is no such queue. */
const struct queue_report *queue_survey_find(const struct queue_survey *survey, const char *path);

/* Whether `queue`, which may be NULL, is the report's or lies below it. */
bool queue_report_covers(const struct queue_report *report, const struct queue *queue);

/* How long since the pod was created; -1 if it is NULL or does not say. */
int64_t pod_waited_ms(const struct pod *pod, int64_t now_ms);
