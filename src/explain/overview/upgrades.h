/* The rollouts that are under way, as their controllers report them. */
#pragma once

#include "model/record/records.h"

#define GPU_FLEET_GROUP "berth.dev"
#define GPU_FLEET_KIND "GPUFleet"

struct upgrade {
    const char *kind, *ns, *name;
    const char *component; /* of a GPUFleet; else NULL */
    int64_t desired, updated, ready;
    const char *state, *message;
};

struct upgrades {
    struct upgrade *items;
    size_t count, capacity;
};

/* Adds the workloads that ask for GPUs, and the DaemonSets that serve them. Texts are borrowed, or
 * made in the arena. */
void upgrades_add_workloads(struct arena *arena, const struct records *records,
                            struct upgrades *upgrades);

void upgrades_add_fleet(const struct tree *fleet, struct upgrades *upgrades);
