/* The applications in the queues, pod by pod. Unlike the survey, this places every running pod. */
#pragma once

#include "explain/queues/survey.h"

enum application_state {
    APPLICATION_RUNNING,
    APPLICATION_WAITING, /* it holds nothing yet */
    APPLICATION_REJECTED,
    APPLICATION_STATE_COUNT
};

struct placed_pod {
    struct resident resident;
    const struct host *host;
};

/* For qsort: by key. */
int placed_pod_compare(const void *first, const void *second);

/* One whose pods are in several queues has a report in each. */
struct application_report {
    const char *key;           /* as application_key */
    const struct queue *queue; /* NULL if it is rejected */
    const char *rejection;     /* and then why, of its oldest pod */
    enum application_state state;
    const struct pod *oldest;

    VEC(struct placed_pod) placed; /* by key: bound, on their way, or held for by a gang */
    struct pod_list waiting;       /* oldest first */
    struct holdings held, asked;
};

/* Borrows from the survey. */
struct application_reports {
    VEC(struct application_report *) all; /* by queue, the rejected last, and then by key */

    /* Private. */
    struct map by_place;
    struct arena arena;
};

struct application_reports application_reports_gather(const struct queue_survey *survey);
void application_reports_free(struct application_reports *reports);
