/* Which cards go best together: the one search behind the scheduler's choice and the agent's. */
#pragma once

#include "model/gpu/links.h"

struct group_option {
    size_t card; /* its position in the links */
    bool is_required;
    bool is_taken; /* the answer */
};

/* Takes the required options, and more until it has `wanted` or there are no more. The highest sum
 * of scores over pairs wins, and is returned; among equals, the group with the earliest options.
 * That is exact for up to 16 options. Beyond, it may be the best of a few greedy tries. */
int64_t group_choose(struct links links, struct group_option *options, size_t count, size_t wanted);
