/* The bodies of the scheduler's writes. */
#pragma once

#include "model/hold.h"

/* One write binds the pod, and only this very pod, and records its cards. `queue` is the path to
 * record, or NULL. */
void body_binding(struct buffer *out, const struct hold *hold, const char *queue);

struct condition {
    const char *type, *status, *reason, *message;
    int64_t since_ms;
};

/* A strategic patch of a pod's status that fails if the pod has changed. `nominated_node` is NULL
 * for none. Without that condition it could land after a bind, and call a bound pod unschedulable.
 */
void body_pod_refusal(struct buffer *out, const struct pod *pod, const struct condition *condition,
                      const char *nominated_node);

/* A strategic patch of a pod's status that fails only if the name is now another pod's. */
void body_pod_condition(struct buffer *out, const struct pod *pod,
                        const struct condition *condition);

void body_deletion(struct buffer *out, const struct pod *pod);

/* A merge patch of the chosen volume or, if there is none, of the claim. Fails if that has changed.
 */
void body_volume_choice(struct buffer *out, const struct volume_choice *choice, symbol node_name);

/* Fails a pod, unless it has changed since that version. */
void body_pod_failure(struct buffer *out, const struct pod *pod, const char *reason,
                      const char *message);
