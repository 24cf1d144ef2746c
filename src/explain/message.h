/* Refusals in words. Where kube-scheduler has words for the same thing they are kept exactly, since
 * people search for them and alert on them. */
#pragma once

#include "engine/decision.h"
#include "model/cluster.h"

/* "0/6 nodes are available: 3 Insufficient cpu, ...", and what preemption could do. */
void message_put_decision(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                          const struct decision *decision);

/* What one node holds against the pod, with the numbers and the objects in the way. */
void message_put_refusals(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                          const struct refusals *refusals);
void message_put_refusal(struct buffer *out, const struct cluster *cluster, const struct pod *pod,
                         const struct refusal *refusal);

/* As people write them: 1500m of CPU, 16Gi of memory. Rounds down. */
void message_put_amount(struct buffer *out, const char *resource, int64_t amount);

/* Why a kind cannot be read and, if a right is missing, the RBAC rule that gives it. */
void message_put_kind_state(struct buffer *out, enum kind kind, enum kind_state state);

/* The same of a kind that the cluster does not hold, which may have been switched off. */
void message_put_unread(struct buffer *out, const struct cluster *cluster, enum kind kind);
