/* Whether a queue, and each queue above it, has room for more. */
#pragma once

#include "model/cluster.h"

/* Why a queue does not take a pod. Amounts are in thousandths. */
struct queue_refusal {
    const char *path; /* of the queue that refuses; with a rejection, it may be NULL */
    enum rejection rejection;
    const char *user, *group; /* whose limit it is, or whom an ACL refuses; or NULL */
    const char *resource;     /* NULL if it has too many applications */
    wide asked, used, max;
    wide promised; /* the part of `used` that is kept for pods that still wait */
};

/* False, with the reason in `ret` if that is given, when `asked` would pass a limit. With
 * `is_counted`, the books show it already. */
bool limits_admit(const struct queue_books *books, const struct queue *queue, const struct pod *pod,
                  const struct holdings *asked, bool is_counted, struct queue_refusal *ret);

/* Whether it is a queue's own maximum, which other pods' ending or eviction could get round. */
static inline bool queue_refusal_is_of_max(const struct queue_refusal *refusal)
{
    return refusal->resource && !refusal->user && !refusal->group;
}

/* Whether the queue, or one above it, limits any amount. */
bool queue_is_capped(const struct queue *queue);

/* Adds what a waiting pod counts for at least: on the cluster's largest cards. */
void holdings_add_least(struct holdings *holdings, struct cluster *cluster, const struct pod *pod);
