/* The end of a context frees its memory, apart from pools and virtual memory,
 * and its events. */
#include "cards.h"
#include "driver.h"
#include "holdings.h"
#include "pools.h"
#include "throttle.h"

static void forget(cu_context context, uint64_t mark)
{
    holdings_end_context(context, mark);
    throttle_end_context(context);
    pools_refresh();
}

static unsigned destroy(cuCtxDestroy_fn *real, cu_context context)
{
    uint64_t mark = holdings_mark();
    unsigned result = real(context);
    if (result == CUR_SUCCESS && context)
        forget(context, mark);
    return result;
}

unsigned cuCtxDestroy(cu_context context)
{
    return destroy(DRIVER(cuCtxDestroy), context);
}

unsigned cuCtxDestroy_v2(cu_context context)
{
    return destroy(DRIVER(cuCtxDestroy_v2), context);
}

static bool primary_is_active(int device)
{
    unsigned flags;
    int active;
    return DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active) == CUR_SUCCESS && active;
}

/* NULL if it is not active. */
static cu_context primary_of(int device)
{
    cu_context context;
    if (!primary_is_active(device) ||
        DRIVER(cuDevicePrimaryCtxRetain)(&context, device) != CUR_SUCCESS)
        return NULL;
    if (DRIVER(cuDevicePrimaryCtxRelease_v2)(device) == CUR_ERROR_NOT_FOUND)
        DRIVER(cuDevicePrimaryCtxRelease)(device);
    return context;
}

static int device_of(cu_context context)
{
    if (DRIVER(cuCtxPushCurrent_v2)(context) != CUR_SUCCESS)
        return NO_DEVICE;
    int device = current_device();
    DRIVER(cuCtxPopCurrent_v2)(&context);
    return device;
}

/* Its memory belongs to the primary context, of which it may be the last user. */
unsigned cuGreenCtxDestroy(cu_green_context green)
{
    cu_context context;
    if (DRIVER(cuCtxFromGreenCtx)(&context, green) != CUR_SUCCESS)
        return DRIVER(cuGreenCtxDestroy)(green);
    int device = device_of(context);
    cu_context primary = device == NO_DEVICE ? NULL : primary_of(device);
    throttle_end_context(context);
    holdings_hand_over(context, primary);

    uint64_t mark = holdings_mark();
    unsigned result = DRIVER(cuGreenCtxDestroy)(green);
    if (result == CUR_SUCCESS && primary && !primary_is_active(device))
        forget(primary, mark);
    return result;
}

enum ending {
    ENDS_ALWAYS,
    ENDS_WITH_LAST_USER
};

static unsigned end_primary(cuDevicePrimaryCtxReset_fn *real, int device, enum ending ending)
{
    cu_context context = primary_of(device);
    uint64_t mark = holdings_mark();
    unsigned result = real(device);
    if (result == CUR_SUCCESS && context && (ending == ENDS_ALWAYS || !primary_is_active(device)))
        forget(context, mark);
    return result;
}

unsigned cuDevicePrimaryCtxRelease(int device)
{
    return end_primary(DRIVER(cuDevicePrimaryCtxRelease), device, ENDS_WITH_LAST_USER);
}

unsigned cuDevicePrimaryCtxRelease_v2(int device)
{
    return end_primary(DRIVER(cuDevicePrimaryCtxRelease_v2), device, ENDS_WITH_LAST_USER);
}

unsigned cuDevicePrimaryCtxReset(int device)
{
    return end_primary(DRIVER(cuDevicePrimaryCtxReset), device, ENDS_ALWAYS);
}

unsigned cuDevicePrimaryCtxReset_v2(int device)
{
    return end_primary(DRIVER(cuDevicePrimaryCtxReset_v2), device, ENDS_ALWAYS);
}
