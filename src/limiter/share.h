/* The container's share, read once, at the first call that needs it. */
#pragma once

#include "guest.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    MOST_CARDS = 64
};

struct share {
    uint64_t memory_bytes[MOST_CARDS]; /* 0: no cap */
    bool caps_memory;                  /* on any card */
    unsigned compute_percent;          /* 1 to 99, or 0: no cap */
    char ledger_path[PATH_MAX];
};

extern __attribute__((visibility("hidden"))) const struct share *_Atomic share_loaded;

const struct share *share_load(void);

static inline const struct share *share(void)
{
    const struct share *loaded = atomic_load_explicit(&share_loaded, memory_order_acquire);
    return loaded ? loaded : share_load();
}
