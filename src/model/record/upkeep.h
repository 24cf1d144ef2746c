/* Keeps finished records in step with a cluster that changes. Any of these calls may free every
 * record, and the records are not to be read until they have been settled. */
#pragma once

#include "model/record/records.h"

/* Zeroed but for `records`, it is ready. */
struct upkeep {
    struct records *records;
    size_t waste; /* records and lists that are dead, but still take memory */
    bool is_unsettled;
};

/* In place of any other version. Returns whether the records have changed. */
bool upkeep_put(struct upkeep *upkeep, enum kind kind, const char *key, const struct tree *tree);
bool upkeep_remove(struct upkeep *upkeep, enum kind kind, const char *key);
void upkeep_settle(struct upkeep *upkeep);
