#include "control/replay/screen.h"

#include <inttypes.h>

void screen_pods(struct cluster *cluster, const struct replay_options *options,
                 struct replay *replay)
{
    AUTO_VEC struct text_list dropped = {0};
    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD]) {
        bool stays = pod_is_resident(pod) && !pod->meta.deleted_ms &&
                     (options->drops_services ? pod->tied_to_node : pod_is_service(pod));
        replay->pods_kept += stays;
        replay->pods_dropped += !stays && !pod->finished;
        if (!stays)
            VEC_PUSH(dropped, pod->meta.key);
    }
    FOR_EACH (key, dropped)
        cluster_remove(cluster, KIND_POD, *key);

    struct gpu_totals totals = cluster_gpu_totals(cluster, options->vendor);
    replay->cards = totals.cards;
    replay->kept_milli = totals.taken_milli;
}

/* Inside a trial, which keeps the pod that is returned. */
static const struct pod *put_job(struct workshop *workshop, const struct trace_job *job)
{
    size_t count = workload_count_pods(workshop, job);
    if (count > 1) {
        AUTO(object_release) const struct object *group = workload_group(workshop, job);
        cluster_put(workshop->cluster, group);
    }

    const struct pod *first = NULL;
    for (size_t member = 0; member < count; member++) {
        AUTO(object_release)
        const struct object *pod =
            workload_pod(workshop, &(struct submission){job, .created_ms = 1}, member, NULL, 0);
        cluster_put(workshop->cluster, pod);
        first = first ? first : (const struct pod *)pod;
    }
    return first;
}

static const char *judge(struct arena *arena, struct workshop *workshop, struct engine *engine,
                         const struct replay_options *options, const struct trace_job *job)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(workshop->cluster);
    const struct pod *pod = put_job(workshop, job);
    struct preemption_terms terms = {options->now_ms, &(struct map){0}};
    engine_set_time(engine, options->now_ms);
    const struct decision *decision = engine_decide_job(
        engine, pod, options->control.preemption == PREEMPT_ON ? &terms : NULL, false);
    if (decision->holds.count > 0)
        return NULL;

    SCOPED(buffer_free) struct buffer words = {0};
    options->describe(&words, workshop->cluster, pod, decision);
    return arena_strdup(arena, buffer_text(&words));
}

const char *screen_job(struct arena *arena, struct workshop *workshop,
                       const struct replay_options *options, const struct trace_job *job)
{
    AUTO(engine_free)
    struct engine *engine = engine_new(workshop->cluster, options->control.engine);
    return judge(arena, workshop, engine, options, job);
}

void screen_jobs(struct arena *arena, struct workshop *workshop,
                 const struct replay_options *options, struct replay *replay)
{
    AUTO(engine_free)
    struct engine *engine = engine_new(workshop->cluster, options->control.engine);
    SCOPED(arena_free) struct arena keys = {0};
    SCOPED(map_free) struct map judged = {0}; /* the first fate of each kind of job */
    FOR_EACH (fate, replay->fates) {
        const struct trace_job *job = fate->job;
        const char *key = arena_printf(&keys, "%" PRId64 " %" PRId64 " %" PRId64 " %d %zu %s%s",
                                       job->gpus_milli, job->cpu_milli, job->memory_bytes,
                                       job->priority, strlen(job->user), job->user, job->queue);
        const struct fate *alike = map_get(&judged, key);
        fate->obstacle = alike ? alike->obstacle : judge(arena, workshop, engine, options, job);
        if (!alike)
            map_put(&judged, key, fate);
    }
}
