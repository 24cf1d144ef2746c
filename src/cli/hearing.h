/* An inquiry as `why` makes it: with the scheduler's settings, and the room that it would be
 * keeping. */
#pragma once

#include "cli/snapshot.h"
#include "control/plan.h"

struct hearing_options {
    struct policy_options policy;
    struct control_settings control;
};

struct hearing {
    struct inquiry inquiry;

    /* Private. */
    struct arena arena;
    struct plan plan;
    struct trial trial;
};

const struct flag *hearing_flags(struct arena *arena, struct hearing_options *options);

/* Nothing else may change the cluster until it is closed, which leaves that as it was. */
struct hearing hearing_open(struct snapshot *snapshot, const struct hearing_options *options);
void hearing_close(struct hearing *hearing);
