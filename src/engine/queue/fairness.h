/* How queues stand against each other. */
#pragma once

#include "model/cluster.h"

/* In millionths: the largest, over resources, of what it holds against its guarantee or, where it
 * has none, against the most that it could hold. What is only promised to it does not count. */
int64_t queue_share(struct cluster *cluster, const struct queue *queue);

/* The same of one application in a leaf. */
int64_t application_share(struct cluster *cluster, const struct queue *queue, const char *key);

/* What a priority in `queue` counts as at its ancestor of that depth, after offsets and fences. */
int64_t queue_priority(const struct queue *queue, int depth, int64_t priority);

/* Whether it, or a queue above it, has a guarantee, and none of those holds more than that. */
bool queue_is_within_guarantee(const struct queue *queue);
