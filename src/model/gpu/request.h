/* What a pod's request for GPUs means. The names and rules are HAMi's. */
#pragma once

#include "base/text.h"
#include "model/gpu/inventory.h"
#include "model/resources.h"

enum {
    MAX_GPU_CONTAINERS = 64
};

/* One container's request of one vendor: `count` distinct cards, and this much of each. */
struct gpu_ask {
    symbol container;
    enum vendor vendor;
    int32_t count;
    int32_t memory_mib;     /* 0 if a percentage is asked */
    int32_t memory_percent; /* 0 if MiB are asked */
    int32_t cores;
    bool is_init;       /* a plain init container, which ends before the next one starts */
    bool count_implied; /* only a share was named */
};

enum packing {
    PACKING_UNSET,
    PACKING_TIGHT,
    PACKING_SPREAD
};

/* Which of a vendor's cards a pod will take. An empty list is no rule. */
struct card_rules {
    struct texts models, banned_models, uuids, banned_uuids;
    const char *modes;
    bool one_numa_node;
};

struct card_weights {
    int32_t slots, cores, memory;
};

struct gpu_request {
    SPAN(struct gpu_ask) asks; /* as the containers start; at most MAX_GPU_CONTAINERS */
    struct card_rules rules[VENDOR_COUNT];
    enum packing node_packing, card_packing;
    struct card_weights weights;
    bool idle_cards_only, by_numa_first, is_topology_aware;
    bool unreadable; /* how much it asks is unknown */
};

/* Reads a container's ask from its `resources`, whose amounts are `requests`. Adds the count to
 * those if it was implied. False if it asks for none of this vendor's cards. */
bool gpu_ask_decode(struct decoder *decoder, const struct tree *resources, struct tally *requests,
                    enum vendor vendor, struct gpu_ask *ret, bool *ret_unreadable);

/* Reads the annotations, once the asks are in place. */
void gpu_request_decode_rules(struct decoder *decoder, const struct tree *pod,
                              struct gpu_request *request);

int32_t gpu_ask_memory_mib(const struct gpu_ask *ask, const struct card *card);
bool gpu_ask_is_whole(const struct gpu_ask *ask);
