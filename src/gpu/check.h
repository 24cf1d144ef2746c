/* The stages between a card in a slot and a GPU that pods can ask for, and how each has gone. */
#pragma once

#include "base/vec.h"

enum stage {
    STAGE_PCI_DEVICE,
    STAGE_KERNEL_MODULE,
    STAGE_DEVICE_NODES,
    STAGE_LIBRARY,
    STAGE_RUNTIME,
    STAGE_REGISTRATION,
    STAGE_ALLOCATABLE,
    STAGE_COUNT,
};

/* From best to worst. */
enum check_status {
    CHECK_PASSED,
    CHECK_SKIPPED,
    CHECK_WARNING,
    CHECK_PENDING,
    CHECK_FAILED,
};

struct check {
    enum stage stage;
    enum check_status status;
    const char *message;
    const char *fix; /* or NULL */
};

struct checks {
    struct check *items;
    size_t count, capacity;
};

extern const struct stage_names {
    const char *name;
    const char *reason; /* of the node's condition, when it fails */
} STAGES[STAGE_COUNT];

const char *check_status_name(enum check_status status);

/* The earliest of those that have gone worst; NULL if there are none. */
const struct check *checks_worst(const struct checks *checks);

/* Whether nothing has failed, or is pending. */
bool checks_allow(const struct checks *checks);
