/* What pods that the topology may not count will take from the zones. The kubelet picks their
 * zones, in an order that nobody can foresee, so only what holds for every choice is relied on. */
#pragma once

#include "engine/numa/need.h"

/* Something that goes to one zone, and how many there are like it. */
struct rival {
    struct amounts amounts;
    int64_t count;
};

struct rivals {
    VEC(struct rival) kinds;
    struct amounts total;
};

void rivals_add(struct rivals *rivals, const struct numa_topology *topology,
                const struct shape *shape);
void rivals_free(struct rivals *rivals);

/* Whether they could be spread so as to take more than `spare` of some resource in `asked` from
 * every one of `count` zones. True too if that takes too long to rule out. */
bool rivals_could_fill(const struct rivals *rivals, const struct amounts *asked,
                       const struct amounts *spare, size_t count);
