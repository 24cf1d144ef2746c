/* Placing a job: its members one after another inside a trial, each holding its room against the
 * next. Nothing comes of an attempt unless all that are needed were placed. */
#include "engine/job/job.h"

#include "model/change.h"
#include "model/dra/charge.h"

struct attempt {
    struct job *job;
    const struct domain *domain;
    const struct preemption_terms *terms; /* NULL if it may not evict */
    bool ignores_amounts;                 /* until the end, when it reclaims quota */

    struct roster roster;
    VEC(const struct hold *) holds;
    struct holdings held;
    struct victims victims;
    struct map ordered; /* the terms', and its own victims */
    int budgets_broken;
    bool is_refused;
    struct decision refusal; /* of the first member that was left out */
};

static void attempt_free(struct attempt *attempt)
{
    VEC_FREE(attempt->holds);
    holdings_free(&attempt->held);
    VEC_FREE(attempt->victims);
    map_free(&attempt->ordered);
}

static void evict(struct attempt *attempt, const struct victim *victim)
{
    VEC_PUSH(attempt->victims, *victim);
    if (!victim->leaving)
        map_put(&attempt->ordered, victim->pod->meta.key, (void *)victim->pod);
    victim_take_away(attempt->job->engine->cluster, victim);
}

static void hold_room(struct attempt *attempt, const struct pod *pod, struct placement placement)
{
    AUTO(object_release)
    const struct object *hold =
        &hold_with_devices(hold_new(HOLD_BINDING, pod, placement.host->name, placement.allocation,
                                    placement.volumes),
                           placement.devices)
             ->meta;
    cluster_put(attempt->job->engine->cluster, hold);
    VEC_PUSH(attempt->holds, job_keep(attempt->job, hold));
    roster_count(&attempt->roster, pod);

    struct footprint footprint = footprint_of(pod, placement.host, placement.allocation);
    footprint_add_devices(&footprint, attempt->job->engine->cluster, pod, placement.devices);
    holdings_add(&attempt->held, &footprint, 1);
}

static void leave_out(struct attempt *attempt, const struct pod *pod, const struct brief *brief,
                      const struct decision *decision)
{
    struct engine *engine = attempt->job->engine;
    if (attempt->is_refused) {
        attempt->refusal.diagnosis.cures |= decision->diagnosis.cures;
        return;
    }
    attempt->is_refused = true;
    attempt->refusal = decision_copy(&engine->job_arena, decision);
    if (!decision->diagnosis.objection.reason && !attempt->terms)
        attempt->refusal.diagnosis.reservation = engine_find_reservation(engine, pod, brief);
}

static bool place_member(struct attempt *attempt, const struct candidate *candidate)
{
    struct job *job = attempt->job;
    struct preemption_terms terms = {job->engine->now_ms, &attempt->ordered};
    struct brief brief = {
        .promised_node = candidate->promised_node,
        .domain = attempt->domain,
        .asked = attempt->holds.count == 0 ? &job->asked : NULL,
        .ignores_amounts = attempt->ignores_amounts,
        .terms = attempt->terms ? &terms : NULL,
        .claimant = &job->claimant,
        .pursuit = &job->pursuit,
    };
    const struct decision *decision = engine_judge(job->engine, candidate->pod, &brief);
    const struct preemption *preemption = &decision->preemption;

    if (!decision->placement.host && preemption->outcome != PREEMPTION_FOUND) {
        leave_out(attempt, candidate->pod, &brief, decision);
        return false;
    }
    FOR_EACH (victim, preemption->victims)
        evict(attempt, victim);
    attempt->budgets_broken += preemption->budgets_broken;
    hold_room(attempt, candidate->pod,
              decision->placement.host ? decision->placement : preemption->placement);
    return true;
}

static bool are_alike(const struct pod *a, const struct pod *b)
{
    return a->shape == b->shape && !a->volumes && !b->volumes &&
           a->claims.count + b->claims.count == 0 &&
           a->shape->affinity.terms.count + a->shape->affinity.spreads.count == 0;
}

static bool place_members(struct attempt *attempt)
{
    const struct job *job = attempt->job;
    const struct pod *left_out = NULL;
    FOR_EACH (candidate, job->candidates) {
        if (!job_needs(job, &attempt->roster, candidate))
            continue;
        if ((left_out && are_alike(left_out, candidate->pod)) ||
            !place_member(attempt, candidate)) {
            left_out = candidate->pod;
            if (candidate->is_required || attempt->refusal.diagnosis.queue.path)
                return false;
        }
    }
    return !job->is_whole_gang || roster_lack(&attempt->roster) == 0;
}

static struct decision conclude(struct attempt *attempt)
{
    struct engine *engine = attempt->job->engine;
    struct decision decision = {0};
    SPAN_COPY(&engine->job_arena, decision.holds, attempt->holds);
    if (decision.holds.count == 0)
        return decision;

    const struct hold *first = decision.holds.items[0];
    struct placement placement = {cluster_node(engine->cluster, first->node_name->text),
                                  first->allocation, first->volumes, .devices = first->devices};
    if (attempt->victims.count == 0) {
        decision.placement = placement;
        return decision;
    }

    struct preemption *preemption = &decision.preemption;
    *preemption =
        (struct preemption){PREEMPTION_FOUND, placement, .budgets_broken = attempt->budgets_broken};
    SPAN_COPY(&engine->job_arena, preemption->victims, attempt->victims);
    SORT(preemption->victims, victim_compare_keys);
    FOR_EACH (victim, preemption->victims)
        preemption->evictions += !victim->leaving;
    return decision;
}

/* `doomed` are evicted before any member is placed. */
static struct decision try_once(struct attempt attempt, const struct victims *doomed)
{
    struct job *job = attempt.job;
    SCOPED(trial_undo) struct trial trial = trial_begin(job->engine->cluster);
    attempt.roster = job_copy_roster(job);
    job->pursuit.shape = NULL; /* its standard was for another attempt */
    if (attempt.terms)
        MAP_FOR_EACH (struct object, ordered, attempt.terms->ordered)
            map_put(&attempt.ordered, ordered->key, ordered);
    FOR_EACH (victim, *doomed)
        evict(&attempt, victim);

    struct decision decision;
    if (!place_members(&attempt)) {
        decision = attempt.refusal;
        decision.diagnosis.gang.fitting = (int64_t)attempt.holds.count;
    } else if (attempt.ignores_amounts &&
               !relieve_queues(job,
                               &(struct preemption_terms){job->engine->now_ms, &attempt.ordered},
                               &attempt.held, &attempt.victims)) {
        decision = (struct decision){.preemption.outcome = PREEMPTION_USELESS};
    } else {
        decision = conclude(&attempt);
    }
    attempt_free(&attempt);
    return decision;
}

/* A gang that was evicted for a later member may leave room for the earlier ones too. */
static struct decision try_sparingly(struct attempt attempt)
{
    struct decision first = try_once(attempt, &(struct victims){0});
    AUTO_VEC struct victims in_gangs = {0};
    FOR_EACH (victim, first.preemption.victims)
        if (victim->pod->membership->gang && !victim->hold)
            VEC_PUSH(in_gangs, *victim);
    if (first.holds.count <= 1 || in_gangs.count == 0 ||
        in_gangs.count == first.preemption.victims.count || first.preemption.budgets_broken > 0)
        return first;

    struct decision second = try_once(attempt, &in_gangs);
    return second.holds.count > 0 && second.preemption.evictions < first.preemption.evictions
               ? second
               : first;
}

/* The first that succeeds or, failing that, the one that came closest. */
static struct decision try_domains(struct attempt attempt, size_t level)
{
    struct domains domains = domains_list(attempt.job, level, attempt.terms);
    struct decision best = {0};
    unsigned cures = 0;
    FOR_EACH (domain, domains) {
        attempt.domain = *domain;
        struct decision decision = try_sparingly(attempt);
        if (decision.holds.count > 0)
            return decision;
        cures |= decision.diagnosis.cures;
        if (domain == domains.items ||
            decision.diagnosis.gang.fitting > best.diagnosis.gang.fitting)
            best = decision;
        if (decision.diagnosis.gang.fitting == 0 && decision.diagnosis.objection.reason)
            break;
    }
    best.diagnosis.could_fit_later |= attempt.domain != NULL;
    best.diagnosis.cures = cures | (attempt.domain ? CHANGE_NODE | CHANGE_ROOM : 0);
    return best;
}

static struct decision try_evicting(struct job *job, const struct preemption_terms *terms,
                                    struct decision refusal)
{
    struct diagnosis *diagnosis = &refusal.diagnosis;
    const struct cluster *cluster = job->engine->cluster;
    bool lacks_quota = diagnosis->queue.path && queue_refusal_is_of_max(&diagnosis->queue);
    if (diagnosis->objection.reason && !lacks_quota)
        return refusal;

    if (claimant_is_owed(&job->claimant, NULL) && job->claimant.reclaims_from_ms > terms->now_ms)
        diagnosis->due_ms = LESSER(diagnosis->due_ms ? diagnosis->due_ms : INT64_MAX,
                                   job->claimant.reclaims_from_ms);
    bool reclaims = claimant_reclaims(&job->claimant, terms->now_ms);
    refusal.preemption.outcome = preemption_check(&job->claimant, terms);
    if (refusal.preemption.outcome == PREEMPTION_BLIND)
        diagnosis->cures |= CHANGE_KIND_STATE;
    if (refusal.preemption.outcome != PREEMPTION_USELESS)
        return refusal;
    if (diagnosis->objection.reason && !reclaims) {
        refusal.preemption.outcome = PREEMPTION_NOT_TRIED;
        return refusal;
    }

    struct decision tried =
        try_domains((struct attempt){job, .terms = terms,
                                     .ignores_amounts = reclaims && cluster->books.has_guarantees},
                    job->roster.topology.preferred.count);
    diagnosis->cures |= tried.diagnosis.cures | (reclaims ? CHANGE_SETTLED | CHANGE_BUDGET : 0);
    refusal.preemption.was_given_up = pursuit_is_spent(&job->pursuit);
    if (tried.preemption.outcome == PREEMPTION_FOUND) {
        refusal.preemption = tried.preemption;
        refusal.holds = tried.holds;
    }
    return refusal;
}

struct decision job_place(struct job *job, const struct preemption_terms *terms)
{
    struct decision decision = {0};
    for (size_t level = 0; level <= job->roster.topology.preferred.count; level++) {
        decision = try_domains((struct attempt){.job = job}, level);
        if (decision.holds.count > 0)
            return decision;
    }
    return terms ? try_evicting(job, terms, decision) : decision;
}
