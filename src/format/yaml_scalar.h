/* What an unquoted YAML scalar means. Kubernetes reads YAML 1.1, where `yes` and `On` are true. */
#pragma once

#include "format/tree.h"

/* Sets the type of a scalar from its text. A number in a form that JSON lacks, such as 0x10, 010,
 * 1_000 or .5, is rewritten in JSON's. */
void yaml_scalar_resolve(struct arena *arena, struct tree *scalar);
