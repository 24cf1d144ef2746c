#pragma once

#include "cli/progress.h"
#include "kube/client.h"
#include "model/intake/intake.h"

/* Lists, once, every kind that is needed up to `depth`, and sets in `seen` how that went. A kind
 * that may not be listed everywhere is listed in the namespace `fallback`. Fails only if there are
 * no pods to be had, or no answer about nodes. */
int load_live(struct intake *intake, struct progress *progress, struct kube_client *client,
              enum kind_need depth, const char *fallback, enum kind_state seen[KIND_API_COUNT],
              struct error *err);
