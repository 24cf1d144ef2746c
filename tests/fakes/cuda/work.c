/* Launches return at once, and the work runs later, on a timetable kept against the real clock.
 * A stream runs in order. A process's streams run side by side. Processes take turns. A card is
 * busy whenever anything runs on it, which is how NVML defines utilisation. */
#include "fake.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
/* As on a real card, a launch blocks only when the queue is long. */
#define LONGEST_QUEUE_NS (4 * SECOND)

struct CUevent_st {
    cu_context context;
    unsigned generation;
    int64_t time_ns;
};

static _Thread_local unsigned capture_mode;
static _Atomic int captures;
static _Atomic bool capture_spoilt;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static void wait_until(int64_t time_ns)
{
    struct timespec time = {time_ns / SECOND, time_ns % SECOND};
    while (now_ns() < time_ns)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

cu_stream fake_stream(cu_stream stream)
{
    if ((uintptr_t)stream == CUK_STREAM_PER_THREAD)
        return &fake_current->per_thread;
    return stream ? stream : &fake_current->legacy;
}

static void enqueue(cu_stream stream, int64_t duration_ns)
{
    LOCKED;
    struct card *card = fake_card(stream->context->device);
    fake_lock_cards();
    if (card->owner != getpid()) {
        card->owner = getpid();
        card->owner_from_ns = card->busy_until_ns;
    }
    int64_t now = now_ns(), start_ns = MAX(now, MAX(stream->ends_ns, card->owner_from_ns));
    stream->ends_ns = start_ns + duration_ns;
    if (stream->ends_ns > card->busy_until_ns) {
        card->busy_ns += stream->ends_ns - MAX(start_ns, card->busy_until_ns);
        card->busy_until_ns = stream->ends_ns;
    }
    fake_unlock_cards();
}

/* Work of no length returns at once, which leaves a benchmark only the cost of the call. */
static unsigned launch(const void *work, cu_stream stream)
{
    if (!work)
        return CUR_SUCCESS;
    if (!fake_current)
        return INVALID_CONTEXT;
    stream = fake_stream(stream);
    if (!stream->capturing) {
        wait_until(stream->ends_ns - LONGEST_QUEUE_NS);
        enqueue(stream, (int64_t)(uintptr_t)work * 1000);
    }
    return CUR_SUCCESS;
}

/* Fails, and spoils the capture, if the thread may not make such a call during one. */
static unsigned unsafe_call(void)
{
    if (captures == 0 || capture_mode == CUK_STREAM_CAPTURE_MODE_RELAXED)
        return CUR_SUCCESS;
    capture_spoilt = true;
    return CAPTURE_UNSUPPORTED;
}

unsigned cuThreadExchangeStreamCaptureMode(unsigned *mode)
{
    unsigned previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUR_SUCCESS;
}

unsigned cuStreamBeginCapture_v2(cu_stream stream, unsigned mode)
{
    (void)mode;
    stream->capturing = true;
    captures++;
    return CUR_SUCCESS;
}

unsigned cuStreamEndCapture(cu_stream stream, void **ret_graph)
{
    *ret_graph = NULL;
    stream->capturing = false;
    captures--;
    return capture_spoilt ? CAPTURE_INVALIDATED : CUR_SUCCESS;
}

unsigned cuStreamCreate(cu_stream *ret, unsigned flags)
{
    (void)flags;
    *ret = calloc(1, sizeof(**ret));
    (*ret)->context = fake_current;
    return CUR_SUCCESS;
}

unsigned cuStreamGetCtx(cu_stream stream, cu_context *ret)
{
    if (!fake_current)
        return INVALID_CONTEXT;
    *ret = fake_stream(stream)->context;
    return CUR_SUCCESS;
}

unsigned cuStreamIsCapturing(cu_stream stream, unsigned *ret)
{
    if (!fake_current)
        return INVALID_CONTEXT;
    *ret = fake_stream(stream)->capturing;
    return CUR_SUCCESS;
}

unsigned cuEventCreate(cu_event *ret, unsigned flags)
{
    (void)flags;
    *ret = calloc(1, sizeof(**ret));
    **ret = (struct CUevent_st){fake_current, fake_current->generation, 0};
    return CUR_SUCCESS;
}

/* To use an event of a destroyed context is undefined, so here it is fatal. */
static cu_event checked(cu_event event)
{
    if (event->generation != event->context->generation)
        abort();
    return event;
}

unsigned cuEventRecord(cu_event event, cu_stream stream)
{
    LOCKED;
    stream = fake_stream(stream);
    if (checked(event)->context != stream->context)
        return INVALID_HANDLE;
    if (stream->capturing)
        capture_spoilt = true; /* the graph would have a node that its author did not add */
    int64_t now = now_ns();
    event->time_ns = MAX(now, stream->ends_ns);
    return CUR_SUCCESS;
}

unsigned cuEventQuery(cu_event event)
{
    if (unsafe_call())
        return CAPTURE_UNSUPPORTED;
    return checked(event)->time_ns <= now_ns() ? CUR_SUCCESS : CUR_ERROR_NOT_READY;
}

unsigned cuEventElapsedTime(float *ret_ms, cu_event start, cu_event end)
{
    if (!start->time_ns || !end->time_ns)
        return INVALID_HANDLE;
    if (cuEventQuery(start) || cuEventQuery(end))
        return CUR_ERROR_NOT_READY;
    *ret_ms = (float)(end->time_ns - start->time_ns) / 1e6F;
    return CUR_SUCCESS;
}

static unsigned synchronize(int64_t time_ns)
{
    wait_until(time_ns);
    fake_release_idle_memory();
    return CUR_SUCCESS;
}

unsigned cuGraphLaunch(cu_graph graph, cu_stream stream)
{
    if (graph)
        fake_run_graph_allocations(fake_stream(stream)->context->device);
    return launch(graph, stream);
}

unsigned cuLaunchCooperativeKernelMultiDevice(cu_device_launch *launches, unsigned count,
                                              unsigned flags)
{
    for (unsigned i = 0; i < count; i++)
        launch(launches[i].function, launches[i].hStream);
    return flags ? CUR_ERROR_INVALID_VALUE : CUR_SUCCESS;
}

/* Tests pass the numbers 1 to 9, so that an argument out of place is refused. */
#define IN_ORDER                                                                                   \
    (grid_x == 1 && grid_y == 2 && grid_z == 3 && block_x == 4 && block_y == 5 && block_z == 6 &&  \
     shared_bytes == 7 && (uintptr_t)parameters == 8)

/* clang-format off */
unsigned cuLaunchKernel(KERNEL_PARAMETERS, void **extra) { return !IN_ORDER || (uintptr_t)extra != 9 ? CUR_ERROR_INVALID_VALUE : launch(function, stream); }
unsigned cuLaunchKernel_ptsz(KERNEL_PARAMETERS, void **extra) { return !IN_ORDER || (uintptr_t)extra != 9 ? CUR_ERROR_INVALID_VALUE : launch(function, PER_THREAD(stream)); }
unsigned cuLaunchCooperativeKernel(KERNEL_PARAMETERS) { return IN_ORDER ? launch(function, stream) : CUR_ERROR_INVALID_VALUE; }
unsigned cuLaunchCooperativeKernel_ptsz(KERNEL_PARAMETERS) { return IN_ORDER ? launch(function, PER_THREAD(stream)) : CUR_ERROR_INVALID_VALUE; }
unsigned cuLaunchKernelEx(const cu_launch_config *config, cu_function function, void **parameters, void **extra) { (void)parameters, (void)extra; return launch(function, config->hStream); }
unsigned cuLaunchKernelEx_ptsz(const cu_launch_config *config, cu_function function, void **parameters, void **extra) { (void)parameters, (void)extra; return launch(function, PER_THREAD(config->hStream)); }
unsigned cuGraphLaunch_ptsz(cu_graph graph, cu_stream stream) { return cuGraphLaunch(graph, PER_THREAD(stream)); }
unsigned cuLaunch(cu_function function) { return launch(function, NULL); }
unsigned cuLaunchGrid(cu_function function, int width, int height) { return width != 1 || height != 2 ? CUR_ERROR_INVALID_VALUE : launch(function, NULL); }
unsigned cuLaunchGridAsync(cu_function function, int width, int height, cu_stream stream) { return width != 1 || height != 2 ? CUR_ERROR_INVALID_VALUE : launch(function, stream); }
unsigned cuEventDestroy_v2(cu_event event) { free(checked(event)); return CUR_SUCCESS; }
unsigned cuEventSynchronize(cu_event event) { return synchronize(checked(event)->time_ns); }
unsigned cuStreamSynchronize(cu_stream stream) { return synchronize(fake_stream(stream)->ends_ns); }
unsigned cuStreamSynchronize_ptsz(cu_stream stream) { return cuStreamSynchronize(PER_THREAD(stream)); }
unsigned cuCtxSynchronize_v2(cu_context context) { return synchronize(fake_card((context ? context : fake_current)->device)->busy_until_ns); }
unsigned cuCtxSynchronize(void) { return cuCtxSynchronize_v2(NULL); }
/* clang-format on */
