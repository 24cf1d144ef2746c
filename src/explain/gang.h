/* Whether the members of another scheduler's gang could all be placed. */
#pragma once

#include "explain/inquiry.h"

struct gang {
    const char *name;
    const struct record *group; /* its PodGroup, or NULL */
    int64_t minimum;
    int64_t members;            /* that exist and have not failed */
    int64_t placed;             /* that have a node, or were found one together */
    const struct pod *left_out; /* the first that was found none, or NULL */
};

/* False if the pod is in no gang of more than one. Otherwise leaves the members that fit holding
 * their room, so it is to be called inside a trial. */
bool gang_try(struct inquiry *inquiry, const struct pod *pod, struct gang *ret);

static inline bool gang_is_short(const struct gang *gang)
{
    return gang->placed < gang->minimum;
}

/* "PodGroup x needs 6 pods at once, and only 4 fit together". */
const char *gang_describe(struct inquiry *inquiry, const struct gang *gang);
