/* Work that may hang, on a thread of its own. */
#pragma once

#include "net/loop.h"

/* Runs `work` off the loop, and then `done` on it. A job cannot be cancelled, so the loop and
 * whatever `work` touches must outlive it. */
void job_start(struct loop *loop, loop_callback *work, loop_callback *done, void *context);
