/* Why a pod waits for its queue or its gang, in words. None of these ends its sentence. */
#pragma once

#include "engine/decision.h"

/* An amount in thousandths, as people write it: 2.5, 1500m of CPU, 16Gi of memory. */
void waiting_put_milli(struct buffer *out, const char *resource, wide milli);

void waiting_put_queue(struct buffer *out, const struct queue_refusal *refusal);

/* "PodGroup x needs 6 pods at once, and only 4 fit together". */
void waiting_put_gang(struct buffer *out, const struct diagnosis *diagnosis);

/* Far down a line it is rounded, so that a step forward does not rewrite every pod's condition. */
void waiting_put_place(struct buffer *out, const struct diagnosis *diagnosis);

void waiting_put_reservation(struct buffer *out, const struct hold *hold);
