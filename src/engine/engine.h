/* One decision about one pod. The engine does no I/O and reads no clock; it leaves the cluster as
 * it found it; and what it remembers between calls changes its speed, never its answers.
 *
 * Whatever it returns is borrowed, until the next call or the next change to the cluster. */
#pragma once

#include "engine/preempt/preempt.h"

struct engine;

/* Borrows the cluster, and the texts in the settings. */
struct engine *engine_new(struct cluster *cluster, struct engine_settings settings);
void engine_free(struct engine *engine);
DEFINE_AUTO(struct engine *, engine_free);

/* Finds the best node. A pod's own hold is not in its way, and draws it to that node if it fits
 * there. With `terms`, a pod that fits nowhere is told whose eviction would help. */
const struct decision *engine_decide(struct engine *engine, const struct pod *pod,
                                     const struct preemption_terms *terms);

/* The nodes that the last decision found the pod to fit, in order of name. */
const struct hosts *engine_feasible(const struct engine *engine);

/* Adds every reason why the pod does not fit each of `count` nodes, with its numbers, to that
 * node's `refusals`. If the pod is refused as a whole, returns why and adds nothing. */
struct refusal engine_inspect(struct engine *engine, const struct pod *pod,
                              const struct host *const *hosts, size_t count,
                              struct refusals *refusals);
