#pragma once

#include "base/map.h"
#include "format/tree.h"

/* For many searches of one list: map_get then gives what tree_find would. The caller frees it. */
struct map tree_index(const struct tree *list, const char *key);
