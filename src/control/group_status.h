/* What the status of a PodGroup should be, given its members and its queue. */
#pragma once

#include "control/control.h"
#include "engine/queue/limits.h"
#include "model/gang/group.h"

enum group_verdict {
    GROUP_UNJUDGED,  /* it gets no condition */
    GROUP_UNCHANGED, /* its members are being placed, so it keeps those that it has */
    GROUP_HELD,      /* by its queue */
    GROUP_LACKS_PODS,
    GROUP_LACKS_ROOM,
    GROUP_SCHEDULED,
};

/* Borrows from the cluster, until that is next used. */
struct group_status {
    const char *phase; /* NULL if the group is to be left alone */
    int64_t running, succeeded;
    const struct pod *oldest; /* of its members, or NULL */

    /* Only of Volcano's. */
    enum group_verdict verdict;
    struct queue_refusal refusal; /* if it is held */
    int64_t members, lack;        /* how many more it needs placed */
    const char *obstacle;         /* what the oldest member that is refused says, or NULL */
};

struct group_status group_status_of(struct cluster *cluster,
                                    const struct control_settings *settings,
                                    const struct pod_group *group);
