/* A finished attempt as words and commands. */
#pragma once

#include "explain/fix/attempt.h"
#include "explain/fix/fix.h"

/* `waiting` is the pod's record. */
struct fix attempt_publish(const struct attempt *attempt, struct owner owner,
                           const struct record *waiting);
