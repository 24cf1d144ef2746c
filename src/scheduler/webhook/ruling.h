/* What the webhook makes of a new pod. No I/O. */
#pragma once

#include "base/text.h"
#include "format/tree.h"

struct admission_rules {
    struct texts scheduler_names;              /* pods are routed to the first */
    int64_t default_memory_mib, default_cores; /* 0 for none */
};

enum ruling_result {
    RULING_ROUTED, /* it is berth's now, or was already */
    RULING_PASSED,
    RULING_REFUSED,
    RULING_STAMPED,
    RULING_COUNT
};

struct ruling {
    enum ruling_result result;
    const char *message; /* the reason for a refusal; otherwise a warning, or NULL */
    struct tree *patch;  /* a JSON Patch, which may be empty or NULL */
};

/* Appends an operation that adds `value` at `path`, or replaces what is there. */
void ruling_patch_set(struct arena *arena, struct tree *patch, const char *path,
                      struct tree *value);

/* `pod` is a map. The result lives in the arena. A pod that it has patched needs no more. */
struct ruling ruling_make(struct arena *arena, const struct admission_rules *rules,
                          const struct tree *pod);
