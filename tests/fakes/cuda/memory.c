/* Memory. An address or a handle is a place in one table, and is used again as soon as it is free.
 * A pool grows in chunks, and shrinks to its threshold only when the program synchronises. */
#include "fake.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#define CHUNK_BYTES (UINT64_C(32) << 20)

enum {
    MOST_BLOCKS = 4096,
    MOST_POOLS = 16,
    HOST = -1,
    RELEASE_THRESHOLD = 4,
    ADDRESS_SHIFT = 36
};

static struct CUmemPoolHandle_st {
    int device;
    uint64_t used_bytes, reserved_bytes, threshold_bytes;
} pools[MOST_POOLS] = {{.device = 0}, {.device = 1}, {.device = 2}};
static int pool_count = CARDS;

static struct block {
    int references, device;
    uint64_t bytes;
    cu_context context;
    cu_pool pool;
} blocks[MOST_BLOCKS];

static struct mapping {
    cu_pointer address;
    cu_handle handle;
} mappings[MOST_BLOCKS];

static uint64_t captured_bytes, graph_bytes[CARDS];

static bool take(int device, uint64_t bytes)
{
    struct card *card = fake_card(device);
    if (getenv("FAKE_CUDA_DIE_ALLOCATING"))
        raise(SIGKILL);
    if (!card)
        return device == HOST;
    if (bytes > CARD_BYTES - card->used_bytes)
        return false;
    uint64_t used = atomic_fetch_add(&card->used_bytes, bytes) + bytes;
    for (uint64_t peak = card->peak_bytes; peak < used;)
        atomic_compare_exchange_weak(&card->peak_bytes, &peak, used);
    return true;
}

static void give(int device, uint64_t bytes)
{
    if (device != HOST)
        fake_card(device)->used_bytes -= bytes;
}

static unsigned add_block(struct block block, cu_pointer *ret)
{
    LOCKED;
    cu_pointer place = 1;
    while (place < MOST_BLOCKS && blocks[place].references)
        place++;
    if (!ret || (!block.bytes && !block.context))
        return CUR_ERROR_INVALID_VALUE;
    if (place == MOST_BLOCKS || (!block.pool && !take(block.device, block.bytes)))
        return CUR_ERROR_OUT_OF_MEMORY;
    blocks[place] = block;
    blocks[place].references = 1;
    *ret = place << ADDRESS_SHIFT;
    return CUR_SUCCESS;
}

unsigned cuMemFree_v2(cu_pointer pointer)
{
    LOCKED;
    struct block *block = &blocks[(pointer >> ADDRESS_SHIFT) % MOST_BLOCKS];
    if (!block->references || getenv("FAKE_CUDA_FREE_FAILS"))
        return CUR_ERROR_INVALID_VALUE;
    if (block->pool)
        block->pool->used_bytes -= block->bytes;
    if (--block->references == 0 && !block->pool)
        give(block->device, block->bytes);
    return CUR_SUCCESS;
}

void fake_free_context(cu_context context)
{
    LOCKED;
    for (cu_pointer place = 1; place < MOST_BLOCKS; place++)
        if (blocks[place].references && blocks[place].context == context)
            cuMemFree_v2(place << ADDRESS_SHIFT);
}

unsigned cuMemAlloc_v2(cu_pointer *ret, size_t bytes)
{
    if (!fake_current)
        return INVALID_CONTEXT;
    cu_context owner = fake_current->primary ? fake_current->primary : fake_current;
    return add_block((struct block){1, owner->device, bytes, owner, NULL}, ret);
}

unsigned cuMemAllocPitch_v2(cu_pointer *ret, size_t *ret_pitch, size_t width, size_t height,
                            unsigned element_bytes)
{
    size_t alignment = (size_t)element_bytes * 128;
    *ret_pitch = roundup(width, alignment);
    return cuMemAlloc_v2(ret, *ret_pitch * height);
}

unsigned cuMemGetInfo_v2(size_t *ret_free, size_t *ret_total)
{
    if (!fake_current)
        return INVALID_CONTEXT;
    *ret_total = CARD_BYTES;
    *ret_free = CARD_BYTES - fake_card(fake_current->device)->used_bytes;
    return CUR_SUCCESS;
}

/* Only the first level is real, and only for floats: other formats take a byte for each channel. */
unsigned cuArray3DCreate_v2(cu_array *ret, const cu_array3d_shape *shape)
{
    size_t bytes = shape->Width * MAX(shape->Height, 1) * MAX(shape->Depth, 1) *
                   shape->NumChannels * (shape->Format == CUK_AD_FORMAT_FLOAT ? 4 : 1);
    return cuMemAlloc_v2((cu_pointer *)ret, shape->Flags & CUR_ARRAY3D_SPARSE ? 0 : bytes);
}

unsigned cuArrayCreate_v2(cu_array *ret, const cu_array_shape *shape)
{
    return cuArray3DCreate_v2(ret, &(cu_array3d_shape){shape->Width, shape->Height, 0,
                                                       shape->Format, shape->NumChannels, 0});
}

static int device_at(cu_location location)
{
    return location.type == CUK_MEM_LOCATION_TYPE_DEVICE ? location.id : HOST;
}

unsigned cuMemCreate(cu_handle *ret, size_t bytes, const cu_memory_properties *properties,
                     unsigned long long flags)
{
    (void)flags;
    return add_block((struct block){1, device_at(properties->location), bytes, NULL, NULL}, ret);
}

unsigned cuMemMap(cu_pointer address, size_t bytes, size_t offset, cu_handle handle,
                  unsigned long long flags)
{
    (void)bytes, (void)offset, (void)flags;
    LOCKED;
    struct mapping *mapping = mappings;
    while (mapping->handle)
        mapping++;
    *mapping = (struct mapping){address, handle};
    blocks[handle >> ADDRESS_SHIFT].references++;
    return CUR_SUCCESS;
}

unsigned cuMemUnmap(cu_pointer address, size_t bytes)
{
    LOCKED;
    for (struct mapping *mapping = mappings; mapping < mappings + MOST_BLOCKS; mapping++) {
        if (mapping->handle && mapping->address - address < bytes) {
            cuMemFree_v2(mapping->handle);
            mapping->handle = 0;
        }
    }
    return CUR_SUCCESS;
}

unsigned cuMemRetainAllocationHandle(cu_handle *ret, void *address)
{
    LOCKED;
    for (struct mapping *mapping = mappings; mapping < mappings + MOST_BLOCKS; mapping++) {
        struct block *block = &blocks[mapping->handle >> ADDRESS_SHIFT];
        if (mapping->handle && (uintptr_t)address - mapping->address < block->bytes) {
            block->references++;
            *ret = mapping->handle;
            return CUR_SUCCESS;
        }
    }
    return CUR_ERROR_INVALID_VALUE;
}

unsigned cuMemAllocFromPoolAsync(cu_pointer *ret, size_t bytes, cu_pool pool, cu_stream stream)
{
    LOCKED;
    if (fake_stream(stream)->capturing) {
        captured_bytes += bytes;
        *ret = 1;
        return CUR_SUCCESS;
    }
    uint64_t needed = roundup(pool->used_bytes + bytes, CHUNK_BYTES);
    if (needed > pool->reserved_bytes && !take(pool->device, needed - pool->reserved_bytes))
        return CUR_ERROR_OUT_OF_MEMORY;
    pool->reserved_bytes = MAX(pool->reserved_bytes, needed);
    pool->used_bytes += bytes;
    return add_block((struct block){1, pool->device, bytes, NULL, pool}, ret);
}

unsigned cuMemAllocAsync(cu_pointer *ret, size_t bytes, cu_stream stream)
{
    cu_pool pool = &pools[fake_stream(stream)->context->device];
    return cuMemAllocFromPoolAsync(ret, bytes, pool, stream);
}

unsigned cuMemPoolCreate(cu_pool *ret, const cu_pool_properties *properties)
{
    LOCKED;
    bool is_managed = properties->allocType == CUK_MEM_ALLOCATION_TYPE_MANAGED;
    *ret = &pools[pool_count++];
    (*ret)->device = is_managed ? fake_current->device : device_at(properties->location);
    return CUR_SUCCESS;
}

unsigned cuMemPoolTrimTo(cu_pool pool, size_t kept_bytes)
{
    LOCKED;
    kept_bytes = MAX(kept_bytes, roundup(pool->used_bytes, CHUNK_BYTES));
    if (pool->reserved_bytes > kept_bytes) {
        give(pool->device, pool->reserved_bytes - kept_bytes);
        pool->reserved_bytes = kept_bytes;
    }
    return CUR_SUCCESS;
}

void fake_release_idle_memory(void)
{
    LOCKED;
    for (cu_pool pool = pools; pool < pools + pool_count; pool++)
        cuMemPoolTrimTo(pool, pool->threshold_bytes);
}

unsigned cuMemPoolGetAttribute(cu_pool pool, unsigned attribute, void *ret)
{
    LOCKED;
    *(uint64_t *)ret = pool->reserved_bytes;
    return attribute != CUK_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
}

unsigned cuMemPoolSetAttribute(cu_pool pool, unsigned attribute, void *value)
{
    pool->threshold_bytes = *(uint64_t *)value;
    return attribute != RELEASE_THRESHOLD;
}

void fake_run_graph_allocations(int device)
{
    LOCKED;
    if (captured_bytes > graph_bytes[device] && take(device, captured_bytes - graph_bytes[device]))
        graph_bytes[device] = captured_bytes;
}

unsigned cuDeviceGetGraphMemAttribute(int device, unsigned attribute, void *ret)
{
    *(uint64_t *)ret = graph_bytes[device];
    return attribute != CUK_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT;
}

unsigned cuDeviceGraphMemTrim(int device)
{
    LOCKED;
    give(device, graph_bytes[device]);
    graph_bytes[device] = 0;
    return CUR_SUCCESS;
}

/* clang-format off */
unsigned cuMemAllocManaged(cu_pointer *ret, size_t bytes, unsigned flags) { (void)flags; return cuMemAlloc_v2(ret, bytes); }
unsigned cuMipmappedArrayCreate(cu_mipmap *ret, const cu_array3d_shape *shape, unsigned levels) { (void)levels; return cuArray3DCreate_v2((cu_array *)ret, shape); }
unsigned cuArrayDestroy(cu_array array) { return cuMemFree_v2((uintptr_t)array); }
unsigned cuMipmappedArrayDestroy(cu_mipmap mipmap) { return cuMemFree_v2((uintptr_t)mipmap); }
unsigned cuMemRelease(cu_handle handle) { return cuMemFree_v2(handle); }
unsigned cuMemAllocAsync_ptsz(cu_pointer *ret, size_t bytes, cu_stream stream) { return cuMemAllocAsync(ret, bytes, PER_THREAD(stream)); }
unsigned cuMemAllocFromPoolAsync_ptsz(cu_pointer *ret, size_t bytes, cu_pool pool, cu_stream stream) { return cuMemAllocFromPoolAsync(ret, bytes, pool, PER_THREAD(stream)); }
unsigned cuMemFreeAsync(cu_pointer pointer, cu_stream stream) { (void)stream; return cuMemFree_v2(pointer); }
unsigned cuMemFreeAsync_ptsz(cu_pointer pointer, cu_stream stream) { (void)stream; return cuMemFree_v2(pointer); }
unsigned cuMemPoolDestroy(cu_pool pool) { pool->threshold_bytes = 0; return cuMemPoolTrimTo(pool, 0); }
unsigned cuDeviceGetMemPool(cu_pool *ret, int device) { *ret = &pools[device]; return fake_card(device) ? CUR_SUCCESS : INVALID_DEVICE; }
unsigned cuMemGetDefaultMemPool(cu_pool *ret, cu_location *location, unsigned type) { return cuMemPoolCreate(ret, &(cu_pool_properties){type, .location = *location}); }
unsigned cuMemGetMemPool(cu_pool *ret, cu_location *location, unsigned type) { return cuMemGetDefaultMemPool(ret, location, type); }
unsigned cuDeviceGetDefaultMemPool(cu_pool *ret, int device) { return cuDeviceGetMemPool(ret, device); }
/* clang-format on */
