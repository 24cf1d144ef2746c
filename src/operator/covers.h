/* Whether an object in the cluster is as it is wanted. */
#pragma once

#include "format/tree.h"

/* Whether applying `wanted` would leave `live` as it is. What only `live` has is the API server's
 * default, or somebody else's business. */
bool covers(const struct tree *live, const struct tree *wanted);
