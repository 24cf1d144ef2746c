/* Commands that change a setting where a vendor's operator keeps it, since it would undo a change
 * to its DaemonSets. */
#pragma once

#include "explain/inquiry.h"

/* Sets variables in the `env` under a path of a ClusterPolicy's spec, such as "validator.driver",
 * and keeps the others. `settings` are names and values in turn. */
const char *operand_set_variables(struct inquiry *inquiry, const struct record *policy,
                                  const char *path, const char *const *settings);

/* Merges `value` into the object at a path from its root. */
const char *operand_merge(struct inquiry *inquiry, const struct record *record, const char *path,
                          const struct tree *value);
const char *operand_merge_text(struct inquiry *inquiry, const struct record *record,
                               const char *path, const char *text);
