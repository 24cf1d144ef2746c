/* The cards of a node, as its device plugin publishes them. */
#pragma once

#include "model/gpu/links.h"
#include "model/gpu/vendor.h"
#include "model/object.h"

#define INVENTORY_ANNOTATION "berth.dev/inventory"
#define OWN_LABELS_ANNOTATION "berth.dev/labels" /* the keys of those that the agent has set */
#define OWN_REGISTER_ANNOTATION "berth.dev/wrote-hami-register"
#define CLOSED_ANNOTATION                                                                          \
    "berth.dev/agent-stopped" /* from before it stops until one serves again */
#define NO_SHARES_ANNOTATION "berth.dev/no-new-shares" /* while sharing is being turned off */
#define AGENT_CONDITION "GPUReady"

enum {
    MAX_CARDS_PER_NODE = 128,
    WHOLE_CARD_CORES = 100
};

/* How a vendor's GPUs are scheduled on a node. */
enum gpu_mode {
    GPUS_COUNTED,    /* by allocatable alone */
    GPUS_BY_CARD,    /* berth's plugin enforces the choice of card */
    GPUS_UNDER_HAMI, /* the cards are known, but only HAMi can hand one over */
    GPUS_UNREADABLE, /* the inventory is damaged, so none can be given out */
};

struct card_load {
    int64_t memory_mib, cores, holders;
};

/* A pod that the API has deleted or finished, and that is still running. */
struct lingerer {
    symbol pod; /* "namespace/name" */
    struct card_load load;
};

struct card {
    symbol uuid, model;
    symbol mode; /* HAMi's: hami-core, mig or mps; NULL means hami-core */
    enum vendor vendor;
    int32_t index, numa;
    int32_t memory_mib, cores, slots;
    bool healthy, cordoned;
    bool is_whole_only; /* a share of it could not be enforced */

    /* What only the node knows to be taken. */
    int32_t stray_mib;
    SPAN(struct lingerer) lingerers;
};

struct inventory {
    enum gpu_mode modes[VENDOR_COUNT];
    SPAN(struct card) cards; /* in order of index */
    struct links links;      /* of those; none unless some pair is better than another */
    bool is_closed;
    bool refuses_shares[VENDOR_COUNT];
};

struct inventory inventory_decode(struct decoder *decoder, const struct tree *node);
bool inventory_equal(const struct inventory *a, const struct inventory *b);

/* NULL if the node has no such card. */
const struct card *inventory_find(const struct inventory *inventory, symbol uuid);

/* A card's position, or the number of cards if the node has no such card. Takes NULL. */
size_t inventory_position(const struct inventory *inventory, const char *uuid);

static inline bool gpu_mode_has_cards(enum gpu_mode mode)
{
    return mode == GPUS_BY_CARD || mode == GPUS_UNDER_HAMI;
}
