/* Kubernetes' strategic merge patch, as far as the fields that fixes touch need it. */
#pragma once

#include "model/taint.h"

/* Maps merge and a null deletes. Containers and spread constraints merge by their keys; any other
 * list is replaced. */
void patch_apply(struct arena *arena, struct tree *target, const struct tree *patch);

/* The item of a list that merges by key, added to the patch's `spec` if it is absent. */
struct tree *patch_item(struct arena *arena, struct tree *patch, const char *list,
                        const char *name);

void patch_delete(struct arena *arena, struct tree *map, const char *key);
void patch_add_toleration(struct arena *arena, struct tree *list, const struct taint *taint);
