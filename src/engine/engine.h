/* One decision about one pod or gang. The engine does no I/O and reads no clock; it leaves the
 * cluster as it found it; and what it remembers between calls changes its speed, never its answers.
 * Only what its packer is told bears on which of the nodes and cards that fit is chosen.
 *
 * Whatever it returns is borrowed, until the next call or the next change to the cluster. */
#pragma once

#include "engine/packing/packer.h"
#include "engine/preempt/preempt.h"
#include "model/gang/roster.h"

struct engine;

/* Borrows the cluster, and the texts in the settings. */
struct engine *engine_new(struct cluster *cluster, struct engine_settings settings);
void engine_free(struct engine *engine);
DEFINE_AUTO(struct engine *, engine_free);

const struct engine_settings *engine_settings(const struct engine *engine);
struct packer *engine_packer(struct engine *engine);

/* The time by which run times and delays are judged from now on. */
void engine_set_time(struct engine *engine, int64_t now_ms);

/* Decides a waiting pod with all that must start with it: its gang, unless it is to go `alone`. */
const struct decision *engine_decide_job(struct engine *engine, const struct pod *pod,
                                         const struct preemption_terms *terms, bool alone);

/* Finds room again for the members that task groups which have begun still lack. */
const struct decision *engine_decide_stand_ins(struct engine *engine, const struct roster *roster);

struct reservation {
    struct holds holds; /* none if it would not fit even once all that can end has ended */
    int64_t needed_ms;  /* when it would; 0 if a pod in the way declares no run time */
};

/* For a job that does not fit now: where it will fit first, as other pods end. If only its
 * quota is to be kept, that may be after other reserved jobs have had their turn. */
struct reservation engine_reserve(struct engine *engine, const struct pod *pod, bool alone,
                                  bool is_of_quota);

/* Finds the best node, with no regard to a gang. A pod's own hold is not in its way, and draws it
 * to that node if it fits there. With `terms`, a pod that fits nowhere is told whose eviction would
 * help. */
const struct decision *engine_decide(struct engine *engine, const struct pod *pod,
                                     const struct preemption_terms *terms);

/* The nodes that the last engine_decide found the pod to fit, in order of name. */
const struct hosts *engine_feasible(const struct engine *engine);

/* Adds every reason why the pod does not fit each of `count` nodes, with its numbers, to that
 * node's `refusals`. If the pod is refused as a whole, returns why and adds nothing. */
struct refusal engine_inspect(struct engine *engine, const struct pod *pod,
                              const struct host *const *hosts, size_t count,
                              struct refusals *refusals);
