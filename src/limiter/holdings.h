/* What this process has allocated on capped cards, so that a free knows what to
 * give back.
 *
 * A holding is one reference to a charge. Only virtual memory has several: each
 * handle and each mapping keeps it alive. A holding is taken out before the
 * driver frees it, since another thread may be given the same address at once;
 * the charge goes back after. */
#pragma once

#include "api.h"
#include "guest.h"

enum holding_kind {
    HOLDING_POINTER,
    HOLDING_ARRAY,
    HOLDING_HANDLE,
    HOLDING_MAPPING,
};

struct charge {
    _Atomic unsigned references;
    int card;
    uint64_t bytes;
    struct pool *pool; /* if the bytes are the pool's to account for */
};

struct holding {
    struct holding *next;
    enum holding_kind kind;
    uint64_t key;
    uint64_t mapped_bytes;
    cu_context context; /* whose end frees it, if any */
    uint64_t serial;
    struct charge *charge;
};

/* Reserves the bytes, from `pool` if there is one. NULL if they do not fit. */
struct holding *holding_reserve(enum holding_kind kind, int card, uint64_t bytes,
                                struct pool *pool);
/* The same, for memory that ends with the thread's context. */
struct holding *holding_reserve_in_context(enum holding_kind kind, int card, uint64_t bytes);
/* Changes the size of a new one that has no pool. False if that does not fit. */
bool holding_resize(struct holding *holding, uint64_t bytes);

/* Given the driver's answer, files the holding under `key` or undoes it.
 * Returns `result`. */
unsigned holding_allocated(struct holding *holding, unsigned result, uint64_t key);

/* These take holdings out, as a list that may be empty and must go to
 * holdings_freed. */
struct holding *holdings_take(enum holding_kind kind, uint64_t key);
struct holding *holdings_take_mappings(uint64_t address, uint64_t bytes);
/* Given the driver's answer, drops the holdings or puts them back. Returns
 * `result`. */
unsigned holdings_freed(struct holding *list, unsigned result);

/* Add a reference to memory that is held already, and do nothing for any other. */
void holdings_add_mapping(uint64_t handle, uint64_t address, uint64_t bytes);
void holdings_add_handle(uint64_t address, uint64_t handle);

/* What would have ended with one context now ends with another. */
void holdings_hand_over(cu_context from, cu_context to);

/* Drops what a context held when `mark` was taken. What came later belongs to
 * its successor. */
uint64_t holdings_mark(void);
void holdings_end_context(cu_context context, uint64_t mark);
