/* Room as sums, with no regard to where its parts lie. A move changes no sum, so a pod that the
 * sums cannot hold is not worth a trial. Each figure errs towards hope. */
#pragma once

#include "model/cluster.h"

enum bulk_measure {
    BULK_CORES,
    BULK_CARD_MIB,
    BULK_CPU,
    BULK_MEMORY,
    BULK_COUNT,
};

struct bulk {
    wide of[BULK_COUNT];
};

/* The size that all cards have; or 0 if they differ, and then their memory is not measured, since a
 * percentage grows and shrinks as it moves. */
int64_t bulk_card_mib(const struct cluster *cluster);

struct bulk bulk_free_on(const struct host *host, int64_t card_mib);

/* The least that the pod needs, and the most that its going could free. */
struct bulk bulk_needed(const struct pod *pod, int64_t card_mib);
struct bulk bulk_held(const struct pod *pod, int64_t card_mib);

/* `sign` is 1 or -1. */
void bulk_add(struct bulk *sum, const struct bulk *more, int sign);

/* The first measure that is below zero, or BULK_COUNT. */
enum bulk_measure bulk_find_lack(const struct bulk *bulk);
