#include "engine/job/job.h"

static void describe_gang(const struct job *job, struct gang_shortfall *gang)
{
    const struct roster *roster = &job->roster;
    *gang = (struct gang_shortfall){
        .name = arena_strdup(&job->engine->job_arena, roster->name),
        .has_group = roster->group,
        .minimum = roster->minimum,
        .present = roster->present,
        .waiting = (int64_t)roster->waiting.count,
        .fitting = gang->fitting,
        .topology_key = roster->topology.required ? roster->topology.required->text : NULL,
    };
}

const struct decision *engine_decide_job(struct engine *engine, const struct pod *pod,
                                         const struct preemption_terms *terms, bool alone)
{
    SCOPED(job_close) struct job job = job_open(engine, pod, alone, false);
    struct decision *decision = &engine->job_decision;
    if (job.objection.reason)
        *decision = (struct decision){.diagnosis = {.pod = pod,
                                                    .objection = job.objection,
                                                    .cures = reason_cures(job.objection.reason)}};
    else
        *decision = job_place(&job, terms);

    decision->stand_in = job.stand_in;
    if (job.is_whole_gang)
        describe_gang(&job, &decision->diagnosis.gang);
    if (job.claimant.queue)
        decision->diagnosis.queue_path = job.claimant.queue->path;
    return decision;
}

const struct decision *engine_decide_stand_ins(struct engine *engine, const struct roster *roster)
{
    SCOPED(job_close) struct job job = job_open_for_stand_ins(engine, roster);
    engine->job_decision = job_place(&job, NULL);
    return &engine->job_decision;
}
