#include "engine/job/job.h"

const void *job_keep(struct job *job, const struct object *object)
{
    VEC_PUSH(job->engine->kept, object_retain(object));
    return object;
}

static struct job begin(struct engine *engine, const struct pod *pod)
{
    while (engine->kept.count > 0)
        object_release(VEC_POP(engine->kept));
    arena_reset(&engine->job_arena);
    return (struct job){engine, trial_begin(engine->cluster), .pod = pod};
}

void job_close(struct job *job)
{
    trial_undo(&job->trial);
    VEC_FREE(job->candidates);
    holdings_free(&job->asked);
}

static void add_candidate(struct job *job, const struct pod *pod, bool is_required)
{
    struct cluster *cluster = job->engine->cluster;
    VEC_PUSH(job->candidates, (struct candidate){pod, promised_node_of(cluster, pod), is_required});
    job->seniority = GREATER(job->seniority, seniority_of(cluster, pod));
    cluster_remove(cluster, KIND_HOLD, pod->meta.key);
}

struct roster job_copy_roster(const struct job *job)
{
    struct roster copy = job->roster;
    SPAN_COPY(&job->engine->job_arena, copy.roles, job->roster.roles);
    return copy;
}

bool job_needs(const struct job *job, const struct roster *roster,
               const struct candidate *candidate)
{
    return candidate->is_required || !job->is_whole_gang || roster_needs(roster, candidate->pod);
}

/* For whatever members are neither present nor among the candidates. */
static void add_stand_ins(struct job *job)
{
    struct roster expected = job_copy_roster(job);
    FOR_EACH (candidate, job->candidates)
        roster_count(&expected, candidate->pod);

    FOR_EACH (role, expected.roles) {
        for (int64_t number = role->present + 1; number <= role->minimum; number++) {
            AUTO(object_release)
            const struct object *stand_in =
                &task_group_stand_in(&job->engine->cluster->catalog, expected.declarer,
                                     role->declared, number)
                     ->meta;
            add_candidate(job, job_keep(job, stand_in), false);
        }
    }
    FOR_EACH (stand_in, job->roster.stand_ins)
        cluster_remove(job->engine->cluster, KIND_HOLD, (*stand_in)->meta.key);
}

/* The largest are the hardest to place, so they go first. */
static int compare_candidates(const void *left, const void *right)
{
    const struct pod *a = ((const struct candidate *)left)->pod;
    const struct pod *b = ((const struct candidate *)right)->pod;
    int order = COMPARE(b->shape->wants_gpus, a->shape->wants_gpus);
    for (size_t i = RESOURCE_FIXED; !order && i-- > RESOURCE_GPU;)
        order = COMPARE(b->shape->resources.fixed[i], a->shape->resources.fixed[i]);
    for (size_t i = RESOURCE_CPU; !order && i <= RESOURCE_MEMORY; i++)
        order = COMPARE(b->shape->resources.fixed[i], a->shape->resources.fixed[i]);
    return order ? order : pod_compare_age(a, b);
}

static void add_members(struct job *job)
{
    job->is_whole_gang = true;
    const struct engine_settings *settings = &job->engine->settings;
    FOR_EACH (member, job->roster.waiting)
        if (!settings->live ||
            texts_contain(settings->scheduler_names, (*member)->scheduler_name->text))
            add_candidate(job, *member,
                          job->roster.declarer && !roster_role(&job->roster, *member));
    if (job->roster.declarer)
        add_stand_ins(job);
    SORT(job->candidates, compare_candidates);
}

/* The first is taken, so that those left are numbered as they would be after a restart. */
static void take_over_stand_in(struct job *job)
{
    struct cluster *cluster = job->engine->cluster;
    FOR_EACH (stand_in, job->roster.stand_ins) {
        if ((*stand_in)->membership->task != job->pod->membership->task)
            continue;
        job->stand_in = job_keep(job, cluster_get(cluster, KIND_HOLD, (*stand_in)->meta.key));
        job->candidates.items[0].promised_node = job->stand_in->node_name;
        cluster_remove(cluster, KIND_HOLD, job->stand_in->meta.key);
        return;
    }
}

static struct refusal check_group(const struct job *job)
{
    const struct roster *roster = &job->roster;
    if (roster->style == GANG_TASK_GROUPS)
        return (struct refusal){0};

    enum kind kind = pod_group_kind(roster->style);
    if (job->engine->cluster->states[kind] != STATE_READY)
        return (struct refusal){REASON_KIND_UNREAD, .kind = kind};
    if (!roster->group)
        return (struct refusal){REASON_GROUP_MISSING, .subject = roster->name};
    if (roster->group->meta.fault.text)
        return (struct refusal){REASON_FLAWED, .blocker = &roster->group->meta};
    if (roster->group->unsupported)
        return (struct refusal){REASON_UNSUPPORTED, .subject = roster->group->unsupported};
    return (struct refusal){0};
}

/* Sums up the candidates that are needed if all of them fit, and objects if they are too few.
 * Returns how long the longest runs: INT64_MAX if one does not say. */
static int64_t sum_needed(struct job *job)
{
    struct roster expected = job_copy_roster(job);
    int64_t run_time_ms = 0;
    FOR_EACH (candidate, job->candidates) {
        if (!job_needs(job, &expected, candidate))
            continue;
        roster_count(&expected, candidate->pod);
        holdings_add_least(&job->asked, job->engine->cluster, candidate->pod);
        int64_t own_ms = candidate->pod->membership->run_time_ms;
        run_time_ms = GREATER(run_time_ms, own_ms ? own_ms : INT64_MAX);
    }
    if (job->is_whole_gang && !job->roster.declarer && roster_lack(&expected) > 0)
        job->objection = (struct refusal){REASON_GANG_INCOMPLETE, .asked = roster_lack(&expected)};
    return run_time_ms;
}

static void stake_claim(struct job *job, bool is_begun, bool starts_later)
{
    int64_t run_time_ms = sum_needed(job);
    int64_t ends_ms =
        starts_later || run_time_ms == INT64_MAX ? 0 : job->engine->now_ms + run_time_ms;
    job->claimant = engine_stake_claim(job->engine, job->pod, &job->asked,
                                       (struct standing){ends_ms, job->seniority, is_begun});
}

static bool is_waiting(const struct roster *roster, const struct pod *pod)
{
    FOR_EACH (member, roster->waiting)
        if (*member == pod)
            return true;
    return false;
}

struct job job_open(struct engine *engine, const struct pod *pod, bool alone, bool starts_later)
{
    struct job job = begin(engine, pod);
    const struct hold *own = cluster_get(engine->cluster, KIND_HOLD, pod->meta.key);
    bool has_room = own && !hold_is_promise(own), is_owed_room = has_room;

    if (pod->membership->gang && pod->waiting->gates.count == 0) {
        job.roster = roster_of(&engine->job_arena, engine->cluster, pod);
        job.objection = check_group(&job);
    }
    const struct roster *roster = &job.roster;
    bool is_short = roster_lack(roster) > 0;
    is_owed_room |= is_short && !alone && roster_has_begun(roster);

    /* Once task groups have begun, their room is held, and members come one by one. */
    bool goes_alone = alone || !is_short || !is_waiting(roster, pod) ||
                      (roster->declarer && (roster_has_begun(roster) || roster->succeeded > 0));
    if (goes_alone) {
        add_candidate(&job, pod, true);
        if (!has_room)
            take_over_stand_in(&job);
    } else {
        add_members(&job);
    }
    stake_claim(&job, is_owed_room, starts_later);
    return job;
}

struct job job_open_for_stand_ins(struct engine *engine, const struct roster *roster)
{
    struct job job = begin(engine, roster->declarer);
    job.roster = *roster;
    add_stand_ins(&job);
    SORT(job.candidates, compare_candidates);
    stake_claim(&job, true, false);
    return job;
}
