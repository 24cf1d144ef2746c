/* A PodGroup's status, in the words and the form of its API. */
#pragma once

#include "control/group_status.h"

/* Appends a merge patch that fails if the group has changed. False, and nothing is appended, if the
 * group says all that already. */
bool group_patch_write(struct buffer *out, const struct pod_group *group,
                       const struct group_status *status, int64_t now_ms);
