/* Why a running pod is not to be moved: it would not come back, or must not go. */
#pragma once

#include "explain/inquiry.h"

/* What the user is ready to lose. */
struct losses {
    bool progress;   /* of a pod that is no service, and so starts its work again */
    bool local_data; /* in emptyDir, hostPath and ephemeral volumes */
};

/* Words that follow the pod's name, such as "has no controller"; NULL if it may move. Whether it
 * has anywhere to go is for the engine to say. */
const char *anchor_of(struct inquiry *inquiry, const struct pod *pod, struct losses accepted);
