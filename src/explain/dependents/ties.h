/* The ways in which one pod, or one template, depends on berth. */
#pragma once

#include "explain/inquiry.h"

/* In the order in which they are best undone. */
enum tie {
    TIE_SCHEDULER,
    TIE_SHARE,
    TIE_LABEL,
    TIE_CARDS,
    TIE_COUNT,
};

/* For each, what it is tied to: the scheduler's name, the vendor's resource, the label or the node.
 * NULL where there is no tie. */
struct ties {
    const char *to[TIE_COUNT];
};

bool ties_any(struct ties ties);

/* The cluster as it would be with berth gone, altogether or from one node. */
struct departure {
    struct inquiry *inquiry;
    struct texts scheduler_names;
    const struct host *only; /* NULL if it goes altogether */

    /* Private. */
    struct labels *labels_left; /* of each node, by position */
    struct text_list lost_keys;
    bool has_hami;
};

struct departure departure_plan(struct inquiry *inquiry, struct texts scheduler_names,
                                const struct host *only);
void departure_free(struct departure *departure);

/* `pod` has a record, unless it is unbound. */
struct ties ties_find(const struct departure *departure, const struct pod *pod);
