/* Long work on the program's own state, done by a fork of it. The twin sees that state as it was,
 * and the loop goes on changing its own. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "net/loop.h"

struct twin_request {
    /* In the twin, which has no loop, and no descriptors but the standard three. */
    void (*work)(void *context, struct buffer *output);
    /* `output` is NULL if the twin died. It is freed when this returns. */
    void (*on_done)(void *context, const char *output);
    void *context;
};

struct twin;

int twin_start(struct loop *loop, struct twin_request request, struct twin **ret,
               struct error *err);

/* Ends it. No callback follows. */
void twin_kill(struct twin *twin);
