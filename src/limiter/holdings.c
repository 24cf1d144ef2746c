#include "holdings.h"

#include "driver.h"
#include "ledger.h"
#include "lock.h"
#include "pools.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUCKET_BITS = 12,
    BUCKETS = 1 << BUCKET_BITS
};

static struct holding *buckets[BUCKETS];
static _Atomic uint64_t next_serial;

static void start_afresh_in_child(void)
{
    memset(buckets, 0, sizeof(buckets));
}

static struct lock lock = LOCK(start_afresh_in_child);

static struct holding **bucket_of(uint64_t key)
{
    return &buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static void push(struct holding **list, struct holding *holding)
{
    holding->next = *list;
    *list = holding;
}

static struct holding *pop(struct holding **list)
{
    struct holding *holding = *list;
    if (holding) {
        *list = holding->next;
        holding->next = NULL;
    }
    return holding;
}

static struct holding **link_to(enum holding_kind kind, uint64_t key)
{
    struct holding **link = bucket_of(key);
    while (*link && ((*link)->kind != kind || (*link)->key != key))
        link = &(*link)->next;
    return link;
}

static void put(struct holding *holding)
{
    lock_take(&lock);
    push(bucket_of(holding->key), holding);
    lock_drop(&lock);
}

static void drop(struct holding *holding)
{
    struct charge *charge = holding->charge;
    free(holding);
    if (--charge->references > 0)
        return;
    if (charge->pool)
        pool_release(charge->pool, charge->bytes);
    else
        ledger_release(charge->card, charge->bytes);
    free(charge);
}

static bool reserve_once(int card, uint64_t bytes, struct pool *pool)
{
    return pool ? pool_reserve(pool, bytes) : ledger_reserve(card, bytes);
}

static bool reserve(int card, uint64_t bytes, struct pool *pool)
{
    return reserve_once(card, bytes, pool) || (pools_trim(card) && reserve_once(card, bytes, pool));
}

struct holding *holding_reserve(enum holding_kind kind, int card, uint64_t bytes, struct pool *pool)
{
    struct holding *holding = malloc(sizeof(*holding));
    struct charge *charge = malloc(sizeof(*charge));
    if (!holding || !charge || !reserve(card, bytes, pool)) {
        free(holding);
        free(charge);
        return NULL;
    }
    *charge = (struct charge){.references = 1, .card = card, .bytes = bytes, .pool = pool};
    *holding = (struct holding){.kind = kind, .serial = next_serial++, .charge = charge};
    return holding;
}

struct holding *holding_reserve_in_context(enum holding_kind kind, int card, uint64_t bytes)
{
    struct holding *holding = holding_reserve(kind, card, bytes, NULL);
    if (holding)
        DRIVER(cuCtxGetCurrent)(&holding->context);
    return holding;
}

bool holding_resize(struct holding *holding, uint64_t bytes)
{
    struct charge *charge = holding->charge;
    if (bytes > charge->bytes && !reserve(charge->card, bytes - charge->bytes, NULL))
        return false;
    if (bytes < charge->bytes)
        ledger_release(charge->card, charge->bytes - bytes);
    charge->bytes = bytes;
    return true;
}

unsigned holding_allocated(struct holding *holding, unsigned result, uint64_t key)
{
    holding->key = key;
    if (result == CUR_SUCCESS)
        put(holding);
    else
        drop(holding);
    return result;
}

struct holding *holdings_take(enum holding_kind kind, uint64_t key)
{
    lock_take(&lock);
    struct holding *holding = pop(link_to(kind, key));
    lock_drop(&lock);
    return holding;
}

typedef bool matches_fn(const struct holding *holding, const struct holding *pattern);

static struct holding *take_all(matches_fn *matches, const struct holding *pattern)
{
    struct holding *taken = NULL;
    lock_take(&lock);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        for (struct holding **link = &buckets[bucket]; *link;) {
            if (matches(*link, pattern))
                push(&taken, pop(link));
            else
                link = &(*link)->next;
        }
    }
    lock_drop(&lock);
    return taken;
}

static bool covers(const struct holding *mapping, uint64_t address)
{
    return address - mapping->key < mapping->mapped_bytes;
}

static bool is_mapped_within(const struct holding *holding, const struct holding *range)
{
    return holding->kind == HOLDING_MAPPING && covers(range, holding->key);
}

struct holding *holdings_take_mappings(uint64_t address, uint64_t bytes)
{
    return take_all(is_mapped_within, &(struct holding){.key = address, .mapped_bytes = bytes});
}

unsigned holdings_freed(struct holding *list, unsigned result)
{
    for (struct holding *holding; (holding = pop(&list));) {
        if (result == CUR_SUCCESS)
            drop(holding);
        else
            put(holding);
    }
    return result;
}

/* With the lock held. */
static void add_reference(const struct holding *to, struct holding reference)
{
    struct holding *holding = to ? malloc(sizeof(*holding)) : NULL;
    if (!holding)
        return;
    *holding = reference;
    holding->charge = to->charge;
    holding->charge->references++;
    push(bucket_of(holding->key), holding);
}

void holdings_add_mapping(uint64_t handle, uint64_t address, uint64_t bytes)
{
    lock_take(&lock);
    add_reference(*link_to(HOLDING_HANDLE, handle),
                  (struct holding){.kind = HOLDING_MAPPING, .key = address, .mapped_bytes = bytes});
    lock_drop(&lock);
}

static const struct holding *mapping_at(uint64_t address)
{
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        for (const struct holding *holding = buckets[bucket]; holding; holding = holding->next)
            if (covers(holding, address))
                return holding;
    return NULL;
}

void holdings_add_handle(uint64_t address, uint64_t handle)
{
    lock_take(&lock);
    add_reference(mapping_at(address), (struct holding){.kind = HOLDING_HANDLE, .key = handle});
    lock_drop(&lock);
}

void holdings_hand_over(cu_context from, cu_context to)
{
    lock_take(&lock);
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        for (struct holding *holding = buckets[bucket]; holding; holding = holding->next)
            if (holding->context == from)
                holding->context = to;
    lock_drop(&lock);
}

uint64_t holdings_mark(void)
{
    return next_serial;
}

static bool ends_with_context(const struct holding *holding, const struct holding *end)
{
    return holding->context == end->context && holding->serial < end->serial;
}

void holdings_end_context(cu_context context, uint64_t mark)
{
    struct holding end = {.context = context, .serial = mark};
    holdings_freed(take_all(ends_with_context, &end), CUR_SUCCESS);
}
