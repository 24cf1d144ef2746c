/* The container logs that rules have asked for. The rules do no I/O: a log that is not here yet is
 * noted, the caller fetches it, and the rules run again. Zeroed, it is empty and ready. */
#pragma once

#include "base/map.h"
#include "model/record/records.h"

struct log {
    const char *ns, *pod, *container;
    bool previous; /* of the run before this one */
    bool settled;  /* by the caller, who also sets one of: */
    const char *text, *failure;
};

struct logs {
    VEC(struct log *) all; /* in the order of asking */
    struct arena arena;    /* for the texts too */
    struct map by_name;
};

const struct log *logs_ask(struct logs *logs, const struct record *pod, const char *container,
                           bool previous);
void logs_free(struct logs *logs);
