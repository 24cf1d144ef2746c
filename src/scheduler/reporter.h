/* Writes PodScheduled conditions and events, a few at a time, when allowed or overdue. */
#pragma once

#include "kube/event.h"
#include "scheduler/daemon.h"

/* Autoscalers add nodes for the first, and for no other reason. */
#define REFUSAL_UNSCHEDULABLE "Unschedulable"
#define REFUSAL_ERROR "SchedulerError"
#define REFUSAL_QUOTA "QuotaExceeded"
#define REFUSAL_NO_QUEUE "QueueRejected"
#define REFUSAL_GANG "WaitingForGang"

struct reporter;

struct reporter *reporter_new(struct daemon *daemon, const struct cluster *cluster);
void reporter_free(struct reporter *reporter);

void reporter_allow(struct reporter *reporter, bool allowed);

/* Has the pod say this, with a FailedScheduling event, unless it says so already. It replaces
 * whatever is still unwritten for that pod. `nominated_node` may be NULL. */
void reporter_refuse(struct reporter *reporter, const struct pod *pod, const char *reason,
                     const char *message, const char *nominated_node);

void reporter_add_event(struct reporter *reporter, const struct pod *pod, symbol controller,
                        const struct event_class *class, const char *note);

/* To be called once the cluster shows a change to that pod, or to any number of pods. */
void reporter_see_pod(struct reporter *reporter, const char *key);
void reporter_see_all(struct reporter *reporter);

/* The writes that are queued or under way. */
size_t reporter_backlog(const struct reporter *reporter);
