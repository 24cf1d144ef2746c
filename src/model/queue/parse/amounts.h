/* The maps of resources in a queue file or a namespace's annotation. */
#pragma once

#include "model/queue/parse/reader.h"

/* `map` may be NULL. The names are copied, and vcore becomes cpu. */
struct caps conf_caps(struct conf_reader *reader, const struct tree *map);

bool caps_are_zero(struct caps caps);

/* The first of `caps` that is over its like in `bounds`, or NULL. */
const struct cap *caps_first_over(struct caps caps, struct caps bounds);

/* "12 cpu", "0.5 nvidia.com/gpu", "16Gi memory". */
const char *conf_amount(struct conf_reader *reader, const struct cap *cap);

/* The entry of a map of resources that a cap came from or, failing that, `otherwise`. */
const struct tree *conf_cap_at(const struct tree *map, const struct cap *cap,
                               const struct tree *otherwise);
