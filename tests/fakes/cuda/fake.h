/* A fake libcuda with three cards, which knows nothing of limits. All processes that map the file
 * FAKE_CUDA_STATE share the cards, and that is where tests read what really happened.
 *
 * A function or a graph is the number of microseconds for which it runs. */
#pragma once

#include "../../../src/limiter/api.h"

#include <pthread.h>
#include <stdbool.h>

#define DECLARE(name, since, ...) unsigned name(__VA_ARGS__);
WRAPPED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)

/* What programs need besides. */
unsigned cuInit(unsigned flags);
unsigned cuCtxCreate_v2(cu_context *ret, unsigned flags, int device);
unsigned cuGreenCtxCreate(cu_green_context *ret, void *resources, int device, unsigned flags);
unsigned cuCtxSetCurrent(cu_context context);
unsigned cuMemAlloc_v3(void);
unsigned cuMemPoolSetAttribute(cu_pool pool, unsigned attribute, void *value);
unsigned cuStreamCreate(cu_stream *ret, unsigned flags);
unsigned cuStreamBeginCapture_v2(cu_stream stream, unsigned mode);
unsigned cuStreamEndCapture(cu_stream stream, void **ret_graph);

#define CARD_BYTES (UINT64_C(16) << 30)

enum {
    CARDS = 3,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
};

/* tests/support/cuda.py reads this. */
struct card {
    _Atomic uint64_t used_bytes, peak_bytes;
    int64_t busy_ns, busy_until_ns; /* both count what is still queued */
    int64_t owner, owner_from_ns;   /* the last process to queue work, and when its turn begins */
};

struct CUstream_st {
    cu_context context;
    int64_t ends_ns;
    bool capturing;
};

struct CUctx_st {
    int device, users;
    unsigned generation; /* goes up when it is destroyed */
    bool active;
    cu_context primary; /* of a green one, whose memory is that one's */
    struct CUstream_st legacy, per_thread;
};

extern pthread_mutex_t fake_mutex;
extern _Thread_local cu_context fake_current;

struct card *fake_card(int device);
void fake_lock_cards(void);
void fake_unlock_cards(void);

/* Stream 0 and the other special ones are the current context's. */
cu_stream fake_stream(cu_stream stream);

void fake_free_context(cu_context context);
void fake_release_idle_memory(void);
void fake_run_graph_allocations(int device);

static inline void unlock_at_end(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define LOCKED                                                                                     \
    __attribute__((cleanup(unlock_at_end), unused)) pthread_mutex_t *held = &fake_mutex;           \
    pthread_mutex_lock(&fake_mutex)

#define PER_THREAD(stream) ((stream) ? (stream) : &fake_current->per_thread)
