/* What engine.c and the files of job/ share. Nothing above this layer includes it. */
#pragma once

#include "engine/engine.h"
#include "engine/promises.h"
#include "engine/score.h"

struct engine {
    struct cluster *cluster;
    struct engine_settings settings;
    int64_t now_ms;
    struct memos memos;
    struct packer *packer;

    /* Of the last pod that was judged. */
    struct arena arena;
    struct decision decision;
    struct hosts feasible, evictable;

    /* Of the last job. */
    struct arena job_arena;
    struct decision job_decision;
    VEC(const struct object *) kept;
};

/* Judges one pod against the cluster as it stands, holds and all. */
const struct decision *engine_judge(struct engine *engine, const struct pod *pod,
                                    const struct brief *brief);

/* Inside a trial: sets aside the promises that give way to a job, which is `pod` or its gang, and
 * returns the job's rights. */
struct claimant engine_stake_claim(struct engine *engine, const struct pod *pod,
                                   const struct holdings *asked, struct standing standing);

/* Whether a reservation on a node is all that keeps the pod off it; if so, returns its hold. */
const struct hold *engine_find_reservation(struct engine *engine, const struct pod *pod,
                                           const struct brief *brief);
