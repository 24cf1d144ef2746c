/* Whether a Deployment in a file would replace the pods of one in the cluster. These do nothing
 * unless the intake is to find rollouts. */
#pragma once

#include "model/intake/intake.h"

/* Takes note of a workload that was saved from a cluster. */
void revision_remember(struct intake *intake, const struct tree *workload);

/* Whether it was saved from the cluster and then edited: it has a known generation, and another
 * spec. */
bool revision_is_edited_copy(const struct intake *intake, const struct tree *workload);

/* The stored Deployment that has another template than this draft of it, or NULL. */
const struct tree *revision_replaced_by(const struct intake *intake, const struct tree *draft);
