/* A job is what must be placed at once: one pod, or those members that a gang still lacks. */
#pragma once

#include "engine/state.h"
#include "model/gang/roster.h"

struct candidate {
    const struct pod *pod;
    symbol promised_node;
    bool is_required; /* whatever the gang's numbers say */
};

/* While it is open, a trial keeps the job's own holds, and those that give way to it, aside. */
struct job {
    struct engine *engine;
    struct trial trial;
    const struct pod *pod; /* the one that was asked about */
    struct roster roster;  /* zeroed if it has no gang */
    bool is_whole_gang;    /* and not one pod of it */
    VEC(struct candidate) candidates;
    struct holdings asked; /* at least, by those of them that it needs */
    struct pursuit pursuit;
    struct claimant claimant;
    uint64_t seniority;          /* of its reservation */
    struct refusal objection;    /* to the gang as a whole */
    const struct hold *stand_in; /* whose room the pod takes over, or NULL */
};

/* One that `starts_later` cannot count on ending before a reservation is needed. */
struct job job_open(struct engine *engine, const struct pod *pod, bool alone, bool starts_later);

/* For a gang of task groups that has begun: stand-ins for the members that it still lacks. */
struct job job_open_for_stand_ins(struct engine *engine, const struct roster *roster);
void job_close(struct job *job);

/* Takes a reference that lasts until the next job. */
const void *job_keep(struct job *job, const struct object *object);

/* Whether placing the candidate would bring a gang with this roster nearer to its minimum. */
bool job_needs(const struct job *job, const struct roster *roster,
               const struct candidate *candidate);

/* A copy whose counts can be changed. */
struct roster job_copy_roster(const struct job *job);

/* domains.c: the racks or blocks to try, best first. A job that asks for none has one, which is
 * NULL. `level` counts through the preferred labels; the next has only what is required. */
struct domains {
    const struct domain **items;
    size_t count;
};
struct domains domains_list(const struct job *job, size_t level, bool evicts);

/* attempt.c: places the job, with evictions if there are `terms`. The cluster is left as it was,
 * and the decision lasts until the next job. */
struct decision job_place(struct job *job, const struct preemption_terms *terms);

/* relief.c: with the job's holds in place, reclaims until no queue is over its maximum. Adds to
 * `victims` and takes them away. False if that cannot be done. */
bool relieve_queues(const struct job *job, const struct preemption_terms *terms,
                    const struct holdings *held, struct victims *victims);
