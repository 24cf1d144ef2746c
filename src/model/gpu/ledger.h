/* What is taken of each card of a node. */
#pragma once

#include "model/gpu/allocation.h"
#include "model/gpu/request.h"

struct ledger {
    VEC(struct card_load) loads; /* one for each card of the inventory */
    /* Cards held by pods whose record is missing, does not suit their request, or names a card that
     * is not listed. They count as whole, and could be any. */
    int64_t unidentified[VENDOR_COUNT];
};

/* Leaves only what the inventory itself says is taken. */
void ledger_reset(struct ledger *ledger, const struct inventory *inventory);

/* Charges one pod. `request` and `resources` say how much; `allocation` only says where. */
void ledger_charge(struct ledger *ledger, const struct inventory *inventory,
                   const struct gpu_request *request, const struct resources *resources,
                   struct allocation allocation);

static inline struct card_load card_load_sum(struct card_load a, struct card_load b)
{
    return (struct card_load){a.memory_mib + b.memory_mib, a.cores + b.cores,
                              a.holders + b.holders};
}

struct card_load card_load_max(struct card_load a, struct card_load b);
struct card_load card_load_of(const struct gpu_ask *ask, const struct card *card);

/* How much of the card is spoken for, in thousandths: the larger of its memory and its cores. */
int64_t card_load_milli(struct card_load load, const struct card *card);

/* What one pod holds of a card: the most that its containers hold at any one time. */
struct pod_load {
    struct card_load running, peak;
};

/* For each container, in the order that they start. */
void pod_load_add(struct pod_load *pod, struct card_load container, bool is_init);
