/* What can go wrong in a simulated cluster. */
#pragma once

#include "base/macros.h"

enum fault_type {
    FAULT_WATCH_DELAYED,
    FAULT_WATCHES_REORDERED,
    FAULT_WATCH_CUT,
    FAULT_WATCH_EXPIRED,
    FAULT_LIST_SLOW,
    FAULT_LIST_CUT,
    FAULT_WRITE_SLOW,
    FAULT_BIND_REFUSED,
    FAULT_BIND_LOST,
    FAULT_BIND_REPLY_LOST,
    FAULT_BIND_FALSE_CONFLICT,
    FAULT_BIND_LATE,
    FAULT_EVICTION_REFUSED,
    FAULT_EVICTION_REPLY_LOST,
    FAULT_POD_RECREATED,
    FAULT_MEMBER_LOST,
    FAULT_JOB_RECREATED,
    FAULT_JOB_CANCELLED,
    FAULT_NODE_LOST,
    FAULT_CARD_UNHEALTHY,
    FAULT_CARD_MISSING,
    FAULT_TERMS_CHANGED,
    FAULT_RIVAL,
    FAULT_CRASH,
    FAULT_HANDOVER,
    FAULT_LEADER_PAUSED,
    FAULT_COUNT
};

struct faults {
    unsigned enabled; /* a bit for each */
    int rarity;       /* multiplies the odds against each */
    int64_t fired[FAULT_COUNT];
};

struct world;

const char *fault_name(enum fault_type fault);

/* Rolls for it, and counts it. So ask only where it would take effect. */
bool fault_strikes(struct world *world, enum fault_type fault);

/* Once a second: those that need no write or list to happen to. */
void faults_roam(struct world *world);
