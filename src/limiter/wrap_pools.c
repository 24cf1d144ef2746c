/* Stream-ordered memory, and the calls at which a pool can shrink. */
#include "cards.h"
#include "holdings.h"
#include "pools.h"
#include "share.h"
#include "streams.h"

struct request {
    cu_pointer *ret;
    size_t bytes;
    cu_stream stream;
    cu_pool pool; /* NULL: the current one of the stream's device */
};

static unsigned ask_driver(struct request request)
{
    if (!request.pool)
        return DRIVER(cuMemAllocAsync)(request.ret, request.bytes, request.stream);
    return DRIVER(cuMemAllocFromPoolAsync)(request.ret, request.bytes, request.pool,
                                           request.stream);
}

static bool is_default_pool(cu_pool handle, int device)
{
    cu_pool pool;
    return DRIVER(cuDeviceGetDefaultMemPool)(&pool, device) == CUR_SUCCESS && pool == handle;
}

/* Of a pool whose place was not noted. */
static int device_of_pool(cu_pool handle, int likely)
{
    int count;
    if (is_default_pool(handle, likely) || DRIVER(cuDeviceGetCount)(&count) != CUR_SUCCESS)
        return likely;
    for (int device = 0; device < count; device++)
        if (is_default_pool(handle, device))
            return device;
    return likely;
}

/* Sets `ret_card`, and returns NULL if the pool is unknown: then the bytes are
 * charged as asked. */
static struct pool *pool_for(struct request request, int *ret_card)
{
    int device = stream_device(request.stream);
    cu_pool handle = request.pool;
    struct pool *pool = NULL;
    unsigned mode = capture_relax();
    if (handle || DRIVER(cuDeviceGetMemPool)(&handle, device) == CUR_SUCCESS) {
        if (!(pool = pool_find(handle))) {
            device = device_of_pool(handle, device);
            pool = pool_get(handle, device, capped_card_of_device(device));
        }
    }
    capture_restore(mode);
    *ret_card = pool ? pool_card(pool) : capped_card_of_device(device);
    return pool;
}

static unsigned take_back(struct holding *holding, struct request request)
{
    int card = holding->charge->card;
    unsigned mode = capture_relax();
    DRIVER(cuMemFreeAsync)(*request.ret, request.stream);
    /* Until the free has run, the pool cannot be trimmed. */
    DRIVER(cuStreamSynchronize)(request.stream);
    capture_restore(mode);
    *request.ret = 0;
    holding_allocated(holding, CUR_ERROR_OUT_OF_MEMORY, 0);
    pools_trim(card);
    return CUR_ERROR_OUT_OF_MEMORY;
}

static unsigned allocate(struct request request)
{
    int card = NO_CARD;
    struct pool *pool = share()->caps_memory && request.ret ? pool_for(request, &card) : NULL;
    if (card == NO_CARD)
        return ask_driver(request);
    /* A captured allocation takes nothing until its graph runs. */
    if (stream_is_capturing(request.stream))
        return pools_fit_graph(card, request.bytes) ? ask_driver(request) : CUR_ERROR_OUT_OF_MEMORY;

    struct holding *holding = holding_reserve(HOLDING_POINTER, card, request.bytes, pool);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = ask_driver(request);
    if (result == CUR_SUCCESS && pool && !pool_cover_growth(pool))
        return take_back(holding, request);
    return holding_allocated(holding, result, *request.ret);
}

unsigned cuMemAllocAsync(cu_pointer *ret, size_t bytes, cu_stream stream)
{
    return allocate((struct request){ret, bytes, stream, NULL});
}

unsigned cuMemAllocAsync_ptsz(cu_pointer *ret, size_t bytes, cu_stream stream)
{
    return allocate((struct request){ret, bytes, stream_per_thread(stream), NULL});
}

unsigned cuMemAllocFromPoolAsync(cu_pointer *ret, size_t bytes, cu_pool pool, cu_stream stream)
{
    if (!pool)
        return DRIVER(cuMemAllocFromPoolAsync)(ret, bytes, pool, stream);
    return allocate((struct request){ret, bytes, stream, pool});
}

unsigned cuMemAllocFromPoolAsync_ptsz(cu_pointer *ret, size_t bytes, cu_pool pool, cu_stream stream)
{
    return cuMemAllocFromPoolAsync(ret, bytes, pool, stream_per_thread(stream));
}

unsigned cuMemFreeAsync(cu_pointer pointer, cu_stream stream)
{
    struct holding *holding = holdings_take(HOLDING_POINTER, pointer);
    return holdings_freed(holding, DRIVER(cuMemFreeAsync)(pointer, stream));
}

unsigned cuMemFreeAsync_ptsz(cu_pointer pointer, cu_stream stream)
{
    struct holding *holding = holdings_take(HOLDING_POINTER, pointer);
    return holdings_freed(holding, DRIVER(cuMemFreeAsync_ptsz)(pointer, stream));
}

/* A managed pool that names no device is charged to that of the first stream to use it. */
static void note_pool(cu_pool handle, cu_location place, unsigned type)
{
    int device = place.type == CUK_MEM_LOCATION_TYPE_DEVICE ? place.id : NO_DEVICE;
    if (share()->caps_memory && (device != NO_DEVICE || type != CUK_MEM_ALLOCATION_TYPE_MANAGED))
        pool_get(handle, device, capped_card_of_device(device));
}

unsigned cuMemPoolCreate(cu_pool *ret, const cu_pool_properties *properties)
{
    unsigned result = DRIVER(cuMemPoolCreate)(ret, properties);
    if (result == CUR_SUCCESS)
        note_pool(*ret, properties->location, properties->allocType);
    return result;
}

unsigned cuMemGetDefaultMemPool(cu_pool *ret, cu_location *location, unsigned type)
{
    unsigned result = DRIVER(cuMemGetDefaultMemPool)(ret, location, type);
    if (result == CUR_SUCCESS)
        note_pool(*ret, *location, type);
    return result;
}

unsigned cuMemGetMemPool(cu_pool *ret, cu_location *location, unsigned type)
{
    unsigned result = DRIVER(cuMemGetMemPool)(ret, location, type);
    if (result == CUR_SUCCESS)
        note_pool(*ret, *location, type);
    return result;
}

unsigned cuMemPoolDestroy(cu_pool pool)
{
    cuMemPoolDestroy_fn *destroy = DRIVER(cuMemPoolDestroy);
    struct pool *known = pool_find(pool);
    if (known)
        pool_retire(known);
    return destroy(pool);
}

static unsigned then_refresh(unsigned result)
{
    if (result == CUR_SUCCESS)
        pools_refresh();
    return result;
}

unsigned cuMemPoolTrimTo(cu_pool pool, size_t kept_bytes)
{
    return then_refresh(DRIVER(cuMemPoolTrimTo)(pool, kept_bytes));
}

unsigned cuDeviceGraphMemTrim(int device)
{
    return then_refresh(DRIVER(cuDeviceGraphMemTrim)(device));
}

unsigned cuStreamSynchronize(cu_stream stream)
{
    return then_refresh(DRIVER(cuStreamSynchronize)(stream));
}

unsigned cuStreamSynchronize_ptsz(cu_stream stream)
{
    return then_refresh(DRIVER(cuStreamSynchronize_ptsz)(stream));
}

unsigned cuEventSynchronize(cu_event event)
{
    return then_refresh(DRIVER(cuEventSynchronize)(event));
}

unsigned cuCtxSynchronize(void)
{
    return then_refresh(DRIVER(cuCtxSynchronize)());
}

unsigned cuCtxSynchronize_v2(cu_context context)
{
    return then_refresh(DRIVER(cuCtxSynchronize_v2)(context));
}
