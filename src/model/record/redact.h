/* What is kept of an object for `why`, `doctor` and a dump. They all see the same, so a rule cannot
 * come to depend on something that a dump leaves out. */
#pragma once

#include "model/kind.h"

/* A copy without whatever no rule reads and a stranger should not see; it borrows from `tree`.
 * NULL if the whole object is of no use. Redacting the result again changes nothing. */
const struct tree *redact(struct arena *arena, enum kind kind, const struct tree *tree);

/* For a pod, the same in two steps: keep what the mask does, then blank values in what is left. */
const struct tree_mask *redact_mask(enum kind kind);
void redact_masked(struct tree *tree);
