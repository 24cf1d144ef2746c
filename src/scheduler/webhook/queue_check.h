/* Refuses a ConfigMap whose queue file the scheduler would not take. No I/O. */
#pragma once

#include "scheduler/webhook/ruling.h"

/* The result lives in the arena. */
struct ruling queue_check(struct arena *arena, const struct tree *config_map);
