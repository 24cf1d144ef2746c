/* berth's own pods, told by the label that its manifests and its operator give them. */
#pragma once

#include "format/tree.h"

#define OWN_SCHEDULER_NAME "berth"

enum own_part {
    OWN_NONE,
    OWN_SCHEDULER,
    OWN_AGENT,
    OWN_OPERATOR,
};

/* Of a pod or a pod template. */
enum own_part own_part_of(const struct tree *pod);
