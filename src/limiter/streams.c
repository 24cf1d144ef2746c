#include "streams.h"

#include "cards.h"

bool stream_is_capturing(cu_stream stream)
{
    unsigned status;
    return DRIVER(cuStreamIsCapturing)(stream, &status) == CUR_SUCCESS &&
           status != CUK_STREAM_CAPTURE_STATUS_NONE;
}

unsigned capture_relax(void)
{
    unsigned mode = CUK_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    return mode;
}

void capture_restore(unsigned mode)
{
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
}

struct visit stream_visit(cu_stream stream)
{
    cu_context current = NULL, owner;
    DRIVER(cuCtxGetCurrent)(&current);
    if (DRIVER(cuStreamGetCtx)(stream, &owner) == CUR_SUCCESS && owner != current &&
        DRIVER(cuCtxPushCurrent_v2)(owner) == CUR_SUCCESS)
        return (struct visit){owner, .pushed = true};
    return (struct visit){current, .pushed = false};
}

void stream_leave(struct visit visit)
{
    if (visit.pushed)
        DRIVER(cuCtxPopCurrent_v2)(&visit.context);
}

int stream_device(cu_stream stream)
{
    struct visit visit = stream_visit(stream);
    int device = current_device();
    stream_leave(visit);
    return device;
}
