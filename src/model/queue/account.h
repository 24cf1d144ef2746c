/* What the pods of one queue, or of one user or group in it, hold. */
#pragma once

#include "base/map.h"
#include "model/queue/holdings.h"

enum stake {
    STAKE_HELD,     /* by a pod that is bound or on its way, or by a gang for its members */
    STAKE_LEAVING,  /* by one that is terminating */
    STAKE_PROMISED, /* to one that still waits: nominated or reserved */
    STAKE_COUNT
};

struct application {
    struct holdings holdings;
    size_t pods;
    ptrdiff_t promised; /* those of them that still wait */
    char key[];
};

/* Zeroed, it is empty. */
struct account {
    struct holdings stakes[STAKE_COUNT];
    struct map applications; /* that hold anything, by key */
};

/* `key` is the application's; `sign` is 1 or -1. */
void account_add(struct account *account, const char *key, const struct footprint *footprint,
                 enum stake stake, int sign);
void account_free(struct account *account);

/* Of the cap's resource, over every stake. The account may be NULL. */
wide account_milli(const struct account *account, const struct cap *cap);
