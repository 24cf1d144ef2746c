#pragma once

#include "scheduler/term.h"

/* The berth_queue_ series. Control must be synced. */
void queue_metrics_put(struct buffer *out, const struct term *term);
