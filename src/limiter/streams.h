/* Making our own calls about a stream without disturbing the program's. */
#pragma once

#include "driver.h"

/* Names the stream that a _ptsz function means, for the functions without that
 * suffix. */
static inline cu_stream stream_per_thread(cu_stream stream)
{
    return stream ? stream : (cu_stream)CUK_STREAM_PER_THREAD; /* NOLINT(*-no-int-to-ptr) */
}

/* Whether work sent to it goes into a graph instead of running. */
bool stream_is_capturing(cu_stream stream);

/* While any thread captures a graph, a query from another would spoil the
 * capture. Between these two, it does not. */
unsigned capture_relax(void);
void capture_restore(unsigned mode);

/* A stay in the context of a stream, which need not be the thread's. */
struct visit {
    cu_context context;
    bool pushed;
};

struct visit stream_visit(cu_stream stream);
void stream_leave(struct visit visit);

int stream_device(cu_stream stream);
