#include "engine/engine.h"

#include "engine/filter.h"
#include "engine/numa/numa.h"
#include "engine/state.h"
#include "model/change.h"

/* Room for the verdicts on some 300 shapes. */
enum {
    MEMO_BYTES_PER_NODE = 8 << 10,
    LEAST_MEMO_BYTES = 2 << 20,
};

struct engine *engine_new(struct cluster *cluster, struct engine_settings settings)
{
    struct engine *engine = NEW(struct engine);
    engine->cluster = cluster;
    engine->settings = settings;
    engine->packer = packer_new(cluster);

    AUTO_VEC struct text_list counted = {0};
    FOR_EACH (name, settings.scheduler_names)
        VEC_PUSH(counted, *name);
    FOR_EACH (name, settings.tenancy.schedulers)
        VEC_PUSH(counted, *name);
    settings.tenancy.schedulers = text_list_view(&counted);
    queue_books_configure(cluster, settings.tenancy);
    return engine;
}

const struct engine_settings *engine_settings(const struct engine *engine)
{
    return &engine->settings;
}

struct packer *engine_packer(struct engine *engine)
{
    return engine->packer;
}

void engine_set_time(struct engine *engine, int64_t now_ms)
{
    engine->now_ms = now_ms;
}

void engine_free(struct engine *engine)
{
    memos_trim(&engine->memos, 0);
    packer_free(engine->packer);
    arena_free(&engine->arena);
    arena_free(&engine->job_arena);
    FOR_EACH (object, engine->kept)
        object_release(*object);
    VEC_FREE(engine->kept);
    VEC_FREE(engine->feasible);
    VEC_FREE(engine->evictable);
    free(engine);
}

static struct query begin_query(struct engine *engine, const struct pod *pod,
                                const struct brief *brief)
{
    memos_trim(&engine->memos,
               GREATER(engine->cluster->nodes.count * MEMO_BYTES_PER_NODE, LEAST_MEMO_BYTES));
    arena_reset(&engine->arena);
    return (struct query){
        .cluster = engine->cluster,
        .settings = &engine->settings,
        .memos = &engine->memos,
        .packer = engine->packer,
        .arena = &engine->arena,
        .pod = pod,
        .shape = pod->shape,
        .brief = brief,
        .now_ms = engine->now_ms,
    };
}

struct claimant engine_stake_claim(struct engine *engine, const struct pod *pod,
                                   const struct holdings *asked, struct standing standing)
{
    struct claimant claimant =
        claimant_make(engine->cluster, &engine->settings, pod, asked, engine->now_ms);
    promises_set_aside(&claimant, standing);
    return claimant;
}

/* For a pod that is judged alone: takes out its own hold, and the promises that give way to it. */
static struct trial set_holds_aside(struct engine *engine, const struct pod *pod,
                                    struct claimant *ret)
{
    int64_t run_time_ms = pod->membership->run_time_ms;
    struct standing standing = {run_time_ms ? engine->now_ms + run_time_ms : 0,
                                .seniority = seniority_of(engine->cluster, pod)};
    struct trial trial = trial_begin(engine->cluster);
    cluster_remove(engine->cluster, KIND_HOLD, pod->meta.key);

    SCOPED(holdings_free) struct holdings asked = {0};
    holdings_add_least(&asked, engine->cluster, pod);
    *ret = engine_stake_claim(engine, pod, &asked, standing);
    return trial;
}

static void count_refusals(struct diagnosis *diagnosis, struct verdict verdict, uint32_t nodes)
{
    for (uint64_t left = verdict.reasons; left; left &= left - 1)
        diagnosis->by_reason[verdict.vendor][__builtin_ctzll(left)] += nodes;
    for (uint32_t left = verdict.lacking; left; left &= left - 1)
        diagnosis->lacking[__builtin_ctz(left)] += nodes;
}

static void diagnose(struct engine *engine, const struct query *query, struct verdicts verdicts)
{
    struct diagnosis *diagnosis = &engine->decision.diagnosis;
    const struct host *stopped_by_quota = NULL, *unsure = NULL;
    uint64_t seen = 0;
    size_t nodes = engine->cluster->nodes.count;
    for (size_t first = 0, end; first < nodes; first = end) {
        struct host *const *hosts = engine->cluster->nodes.items + first;
        struct verdict verdict = verdict_on(query, verdicts, first);
        end = verdicts_skip_alike(verdicts, first, nodes);

        seen |= verdict.reasons;
        count_refusals(diagnosis, verdict, (uint32_t)(end - first));
        if (!stopped_by_quota &&
            verdict.reasons & (reason_bit(REASON_QUOTA) | reason_bit(REASON_QUOTA_UNKNOWN)))
            stopped_by_quota = *hosts;
        if (!diagnosis->queue.path && verdict.reasons & reason_bit(REASON_QUEUE_FULL))
            diagnosis->queue = queue_find_obstacle(query, *hosts);
        if (!unsure && verdict.reasons & reason_bit(REASON_DEVICES_UNSURE))
            unsure = *hosts;
        diagnosis->could_fit_later |= !verdict.hopeless;
        for (size_t i = 0; query->brief->terms && !verdict.hopeless && i < end - first; i++)
            VEC_PUSH(engine->evictable, hosts[i]);
    }
    diagnosis->due_ms = numa_due_ms(query);
    diagnosis->device_doubt = devices_find_doubt(query, unsure);
    diagnosis->quota = quotas_find_obstacle(query, stopped_by_quota);
    if (diagnosis->quota.reason)
        seen |= reason_bit(diagnosis->quota.reason);
    for (; seen; seen &= seen - 1)
        diagnosis->cures |= reason_cures((enum reason)__builtin_ctzll(seen));
}

static unsigned preemption_cures(const struct preemption *preemption)
{
    if (preemption->outcome == PREEMPTION_BLIND)
        return CHANGE_KIND_STATE;
    if (preemption->outcome != PREEMPTION_USELESS)
        return 0;

    /* What made it useless may be a later filter than the one that the nodes were counted under. */
    return CHANGE_STORAGE | CHANGE_DEVICES | CHANGE_NAMESPACE | CHANGE_ARRIVAL | CHANGE_QUOTA |
           CHANGE_KIND_STATE | (preemption->awaits_binds ? CHANGE_SETTLED : 0);
}

static const struct host *choose(struct query *query, struct verdicts verdicts)
{
    symbol name = query->brief->promised_node;
    const struct host *promised = name ? cluster_node(query->cluster, name->text) : NULL;
    if (promised && !verdict_on(query, verdicts, promised->position).reasons)
        return promised;
    return scores_choose(query, verdicts);
}

static void list_feasible(struct engine *engine, const struct query *query,
                          struct verdicts verdicts)
{
    for (size_t i = 0; i < engine->cluster->nodes.count; i++)
        if (!verdict_on(query, verdicts, i).reasons)
            VEC_PUSH(engine->feasible, engine->cluster->nodes.items[i]);
}

const struct decision *engine_judge(struct engine *engine, const struct pod *pod,
                                    const struct brief *brief)
{
    struct decision *decision = &engine->decision;
    *decision = (struct decision){
        .diagnosis = {.pod = pod, .nodes = (uint32_t)engine->cluster->nodes.count}};
    engine->feasible.count = engine->evictable.count = 0;

    struct query query = begin_query(engine, pod, brief);
    if (!filters_prepare(&query)) {
        decision->diagnosis.objection = query.objection;
        decision->diagnosis.queue = query.queue_refusal;
        decision->diagnosis.cures = reason_cures(query.objection.reason);
        return decision;
    }

    struct verdicts verdicts = verdicts_of(&query);
    const struct host *best = choose(&query, verdicts);
    if (best) {
        if (brief->lists_feasible)
            list_feasible(engine, &query, verdicts);
        decision->placement = placement_on(&query, best);
        return decision;
    }

    diagnose(engine, &query, verdicts);
    if (brief->terms)
        decision->preemption = preemption_find(&query, &engine->evictable);
    decision->diagnosis.cures |= preemption_cures(&decision->preemption);
    if (query.zones && decision->preemption.outcome >= PREEMPTION_USELESS)
        decision->diagnosis.cures |= CHANGE_ZONES;
    return decision;
}

const struct decision *engine_decide(struct engine *engine, const struct pod *pod,
                                     const struct preemption_terms *terms)
{
    struct claimant claimant;
    struct brief brief = {promised_node_of(engine->cluster, pod), .terms = terms,
                          .claimant = &claimant, .lists_feasible = true};
    SCOPED(trial_undo) struct trial trial = set_holds_aside(engine, pod, &claimant);
    engine_judge(engine, pod, &brief);
    engine->decision.diagnosis.queue_path = claimant.queue ? claimant.queue->path : NULL;
    return &engine->decision;
}

const struct hold *engine_find_reservation(struct engine *engine, const struct pod *pod,
                                           const struct brief *brief)
{
    struct cluster *cluster = engine->cluster;
    AUTO_VEC VEC(const struct hold *) reserved = {0};
    FOR_EACH (hold, cluster->promised)
        if ((*hold)->purpose == HOLD_RESERVED && (*hold)->node_name &&
            cluster_node(cluster, (*hold)->node_name->text))
            VEC_PUSH(reserved, *hold);
    if (reserved.count == 0 || engine->settings.is_terse)
        return NULL;

    SCOPED(trial_undo) struct trial trial = trial_begin(cluster);
    FOR_EACH (hold, reserved)
        cluster_remove(cluster, KIND_HOLD, (*hold)->meta.key);
    SORT(reserved, object_compare_keys);
    struct query query = begin_query(engine, pod, brief);
    if (filters_prepare(&query))
        FOR_EACH (hold, reserved)
            if (filters_accept(&query, cluster_node(cluster, (*hold)->node_name->text)))
                return *hold;
    return NULL;
}

const struct hosts *engine_feasible(const struct engine *engine)
{
    return &engine->feasible;
}

struct refusal engine_inspect(struct engine *engine, const struct pod *pod,
                              const struct host *const *hosts, size_t count,
                              struct refusals *refusals)
{
    struct brief brief = {.promised_node = promised_node_of(engine->cluster, pod)};
    struct query query = begin_query(engine, pod, &brief);
    SCOPED(trial_undo) struct trial trial = set_holds_aside(engine, pod, &(struct claimant){0});
    if (filters_prepare(&query))
        for (size_t i = 0; i < count; i++)
            filters_check(&query, 0, query.filter_count, hosts[i],
                          &(struct judgement){.details = &refusals[i]});
    return query.objection;
}
