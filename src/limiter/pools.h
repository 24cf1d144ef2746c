/* A pool takes memory from the card in chunks, and may keep it after a free. So
 * each is charged the greater of what is allocated from it and what the driver
 * says that it has taken. The memory that a device keeps for graphs counts as
 * one more pool. */
#pragma once

#include "api.h"
#include "guest.h"

struct pool;

/* `card` is NO_CARD for a pool that is not capped. NULL if the host is out of
 * memory. */
struct pool *pool_get(cu_pool handle, int device, int card);
struct pool *pool_find(cu_pool handle);
int pool_card(const struct pool *pool);
/* For before the driver destroys it. What is still allocated stays charged
 * until it is freed. */
void pool_retire(struct pool *pool);

bool pool_reserve(struct pool *pool, uint64_t bytes);
void pool_release(struct pool *pool, uint64_t bytes);
/* For after an allocation: false if the driver took more for it than the cap
 * has room for. */
bool pool_cover_growth(struct pool *pool);

/* Whether a graph could have this much more. */
bool pools_fit_graph(int card, uint64_t bytes);
/* From now on, pools_refresh looks at the graphs' memory too. Cheap enough for
 * every launch. */
void pools_expect_graphs(void);

/* Charges each pool what it has now. No lock of ours may be held. */
void pools_refresh(void);
/* Has the card's pools give up what is idle. True if that made room. */
bool pools_trim(int card);
