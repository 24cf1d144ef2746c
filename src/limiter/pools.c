#include "pools.h"

#include "cards.h"
#include "ledger.h"
#include "lock.h"
#include "share.h"
#include "streams.h"

#include <stdlib.h>
#include <sys/param.h>

struct pool {
    struct pool *next;
    cu_pool handle; /* NULL: the graphs' memory on `device` */
    int device, card;
    bool retired;
    uint64_t allocated_bytes, charged_bytes;
};

static struct pool *_Atomic pools;
static _Atomic bool expects_graphs;

static void start_afresh_in_child(void)
{
    pools = NULL;
}

static struct lock lock = LOCK(start_afresh_in_child);

static struct pool *find(cu_pool handle, int device)
{
    for (struct pool *pool = pools; pool; pool = pool->next)
        if (!pool->retired && pool->handle == handle && (handle || pool->device == device))
            return pool;
    return NULL;
}

/* A retired pool's record is used again once it is empty, so the list does not
 * grow for ever. */
static struct pool *blank_record(void)
{
    for (struct pool *pool = pools; pool; pool = pool->next)
        if (pool->retired && pool->allocated_bytes == 0)
            return pool;
    struct pool *pool = calloc(1, sizeof(*pool));
    if (pool) {
        pool->next = pools;
        pools = pool;
    }
    return pool;
}

struct pool *pool_get(cu_pool handle, int device, int card)
{
    lock_take(&lock);
    struct pool *pool = find(handle, device);
    if (!pool && (pool = blank_record()))
        *pool = (struct pool){.next = pool->next, .handle = handle, .device = device, .card = card};
    lock_drop(&lock);
    return pool;
}

struct pool *pool_find(cu_pool handle)
{
    lock_take(&lock);
    struct pool *pool = find(handle, NO_DEVICE);
    lock_drop(&lock);
    return pool;
}

int pool_card(const struct pool *pool)
{
    return pool->card;
}

static uint64_t taken_bytes(const struct pool *pool)
{
    uint64_t bytes = 0;
    if (pool->retired)
        return 0;
    unsigned mode = capture_relax();
    unsigned result =
        pool->handle ? DRIVER(cuMemPoolGetAttribute)(pool->handle,
                                                     CUK_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes)
                     : DRIVER(cuDeviceGetGraphMemAttribute)(
                           pool->device, CUK_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes);
    capture_restore(mode);
    return result == CUR_SUCCESS ? bytes : 0;
}

static bool charge_at_least(struct pool *pool, uint64_t bytes)
{
    if (bytes > pool->charged_bytes && !ledger_reserve(pool->card, bytes - pool->charged_bytes))
        return false;
    pool->charged_bytes = MAX(pool->charged_bytes, bytes);
    return true;
}

static void refresh(struct pool *pool)
{
    if (pool->card == NO_CARD)
        return;
    uint64_t bytes = taken_bytes(pool);
    bytes = MAX(bytes, pool->allocated_bytes);
    if (bytes > pool->charged_bytes)
        ledger_force(pool->card, bytes - pool->charged_bytes);
    if (bytes < pool->charged_bytes)
        ledger_release(pool->card, pool->charged_bytes - bytes);
    pool->charged_bytes = bytes;
}

void pool_retire(struct pool *pool)
{
    lock_take(&lock);
    pool->retired = true;
    refresh(pool);
    lock_drop(&lock);
}

bool pool_reserve(struct pool *pool, uint64_t bytes)
{
    lock_take(&lock);
    bool fits = charge_at_least(pool, size_add(pool->allocated_bytes, bytes));
    if (fits)
        pool->allocated_bytes += bytes;
    lock_drop(&lock);
    return fits;
}

void pool_release(struct pool *pool, uint64_t bytes)
{
    lock_take(&lock);
    pool->allocated_bytes -= bytes;
    refresh(pool);
    lock_drop(&lock);
}

bool pool_cover_growth(struct pool *pool)
{
    lock_take(&lock);
    bool fits = charge_at_least(pool, taken_bytes(pool));
    lock_drop(&lock);
    return fits;
}

bool pools_fit_graph(int card, uint64_t bytes)
{
    lock_take(&lock);
    for (struct pool *pool = pools; pool; pool = pool->next)
        if (!pool->handle && pool->card == card)
            bytes = size_subtract(bytes, pool->charged_bytes);
    lock_drop(&lock);
    return size_add(ledger_used_bytes(card), bytes) <= share()->memory_bytes[card];
}

void pools_expect_graphs(void)
{
    if (!atomic_load_explicit(&expects_graphs, memory_order_relaxed))
        expects_graphs = true;
}

void pools_refresh(void)
{
    int device = expects_graphs ? current_device() : NO_DEVICE;
    int card = capped_card_of_device(device);
    if (card != NO_CARD)
        pool_get(NULL, device, card);
    if (!pools)
        return;
    lock_take(&lock);
    for (struct pool *pool = pools; pool; pool = pool->next)
        refresh(pool);
    lock_drop(&lock);
}

static bool trim(struct pool *pool)
{
    uint64_t before = pool->charged_bytes;
    unsigned mode = capture_relax();
    if (pool->handle)
        DRIVER(cuMemPoolTrimTo)(pool->handle, 0);
    else
        DRIVER(cuDeviceGraphMemTrim)(pool->device);
    capture_restore(mode);
    refresh(pool);
    return pool->charged_bytes < before;
}

bool pools_trim(int card)
{
    bool made_room = false;
    lock_take(&lock);
    for (struct pool *pool = pools; pool; pool = pool->next)
        if (pool->card == card && !pool->retired)
            made_room |= trim(pool);
    lock_drop(&lock);
    return made_room;
}
