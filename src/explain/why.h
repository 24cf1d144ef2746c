/* All that `why` has to say of one pod. */
#pragma once

#include "explain/fix/fix.h"

struct blocked_group {
    size_t node_count;
    struct text_list nodes;   /* the closest few, closest first */
    struct text_list reasons; /* on the first of them */
};

/* What takes a search to find, and is the same for a workload's replicas. */
struct details {
    SPAN(struct blocked_group) groups; /* closest first */
    struct fixes fixes;
    const char *gang; /* why its gang is short, though it may fit alone; or NULL */
};

/* Only `feasible` is to be freed; the rest is in the inquiry's arena. */
struct answer {
    const struct pod *pod;
    struct text_list feasible;
    bool is_judged;
    const char *message; /* empty if it fits */
    const char
        *held_back;     /* why it waits for room that is kept for others, though it fits; or NULL */
    const char *remark; /* what its own scheduler makes of it, where that adds anything; or NULL */
    const struct details *details;
};

/* Equal for pods that get the same answer, but for their names. */
const char *why_likeness(struct inquiry *inquiry, const struct pod *pod);

/* `known` are the details of a pod that is alike, or NULL. */
struct answer why_answer(struct inquiry *inquiry, const struct pod *pod,
                         const struct details *known);
void answer_free(struct answer *answer);
