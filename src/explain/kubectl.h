/* Commands to paste. Whatever came from the cluster is quoted for a POSIX shell. */
#pragma once

#include "explain/inquiry.h"

const char *shell_quote(struct arena *arena, const char *word);

/* "kubectl VERB KIND NAME -n NS", from a ref such as "Pod/ns/name". */
const char *kubectl_on(struct inquiry *inquiry, const char *verb, const char *ref);

/* The same, followed by one more word. */
const char *kubectl_with(struct inquiry *inquiry, const char *verb, const char *ref,
                         const char *word);

/* `type` is "merge" or "json", or NULL for a strategic merge. */
const char *kubectl_patch(struct inquiry *inquiry, const char *ref, const char *type,
                          const char *patch);

/* Evicts a bound pod, if its disruption budget allows and it is still the same pod, and then waits
 * until it has left its node. */
const char *kubectl_evict(struct inquiry *inquiry, const struct pod *pod);

/* Sets one entry of a ResourceQuota's spec.hard. */
const char *kubectl_set_quota(struct inquiry *inquiry, const char *ref, const char *key,
                              const char *amount);
