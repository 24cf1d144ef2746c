/* Finding the room that a blocked job can have soonest. Pods are taken away in the order in which
 * they are due to end, until the job fits. Those that declare no end come last, node by node, from
 * the node that is nearest to being empty. */
#include "engine/job/job.h"

#include <string.h>

#define UNKNOWN_END INT64_MAX

struct tenure {
    struct victim occupant;
    int64_t ends_ms;
    int64_t node_load;
    size_t node_position;
};

struct tenures {
    struct tenure *items;
    size_t count, capacity;
};

static int64_t end_of(const struct pod *pod, int64_t now_ms)
{
    if (pod->meta.deleted_ms)
        return pod->meta.deleted_ms;
    if (!pod->membership->run_time_ms)
        return UNKNOWN_END;
    return (pod->started_ms ? pod->started_ms : now_ms) + pod->membership->run_time_ms;
}

static int compare_tenures(const void *left, const void *right)
{
    const struct tenure *a = left, *b = right;
    int order = COMPARE(a->ends_ms, b->ends_ms);
    order = order ? order : COMPARE(a->node_load, b->node_load);
    order = order ? order : COMPARE(a->node_position, b->node_position);
    return order ? order : pod_compare_age(a->occupant.pod, b->occupant.pod);
}

static int64_t load_of(const struct host *host)
{
    int64_t cards_milli = 0;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        cards_milli += host_gpu_totals(host, vendor).taken_milli;
    return cards_milli * 1000 + (int64_t)LESSER(host->residents.count, 999);
}

static bool wants_only_gpu_nodes(const struct job *job)
{
    FOR_EACH (candidate, job->candidates)
        if (!candidate->pod->shape->wants_gpus)
            return false;
    return true;
}

/* Those jobs will start and end in their turn, and quota can be gathered meanwhile. */
static void add_reservations(const struct job *job, struct tenures *tenures)
{
    FOR_EACH (each, job->engine->cluster->promised) {
        const struct hold *hold = *each;
        int64_t run_time_ms = hold->pod->membership->run_time_ms;
        int64_t ends_ms =
            hold->needed_ms && run_time_ms ? hold->needed_ms + run_time_ms : UNKNOWN_END;
        if (hold->purpose == HOLD_RESERVED)
            VEC_PUSH(*tenures, (struct tenure){{hold->pod, hold, .leaving = true},
                                               ends_ms,
                                               .node_load = INT64_MAX});
    }
}

static struct tenures list_tenures(const struct job *job, bool is_of_quota)
{
    const struct engine *engine = job->engine;
    bool skips_plain_nodes = wants_only_gpu_nodes(job) && !queue_is_capped(job->claimant.queue);
    symbol gang = job->pod->membership->gang;

    struct tenures tenures = {0};
    FOR_EACH (host, engine->cluster->nodes) {
        if (skips_plain_nodes && !node_has_gpus((*host)->node))
            continue;
        int64_t load = load_of(*host);
        FOR_EACH (resident, (*host)->residents) {
            const struct pod *pod = resident->pod;
            if (resident_is_promised(resident) || (pod_is_service(pod) && !pod->meta.deleted_ms) ||
                (gang && pod->membership->gang == gang && !pod->meta.deleted_ms))
                continue;
            VEC_PUSH(tenures, (struct tenure){{pod, resident->hold, .leaving = true},
                                              end_of(pod, engine->now_ms),
                                              load,
                                              (*host)->position});
        }
    }
    if (is_of_quota)
        add_reservations(job, &tenures);
    SORT(tenures, compare_tenures);
    return tenures;
}

/* Takes those from `first` up to `end` away for good, unless the job would then fit. */
static bool fits_without(struct job *job, const struct tenures *tenures, size_t first, size_t end,
                         struct decision *ret)
{
    struct cluster *cluster = job->engine->cluster;
    struct trial trial = trial_begin(cluster);
    for (size_t i = first; i < end; i++)
        victim_take_away(cluster, &tenures->items[i].occupant);

    struct decision decision = job_place(job, NULL);
    bool fits = decision.holds.count > 0;
    (fits ? trial_undo : trial_keep)(&trial);
    if (fits)
        *ret = decision;
    return fits;
}

/* The fewest that must end, or 0 if no number will do. Doubles, and then halves. */
static size_t count_awaited(struct job *job, const struct tenures *tenures, struct decision *ret)
{
    size_t too_few = 0, enough = LESSER(tenures->count, 1);
    while (too_few < enough && !fits_without(job, tenures, too_few, enough, ret)) {
        too_few = enough;
        enough = LESSER(enough * 2, tenures->count);
    }
    if (too_few == enough)
        return 0;

    while (too_few + 1 < enough) {
        size_t middle = too_few + (enough - too_few) / 2;
        *(fits_without(job, tenures, too_few, middle, ret) ? &enough : &too_few) = middle;
    }
    return enough;
}

struct reservation engine_reserve(struct engine *engine, const struct pod *pod, bool alone,
                                  bool is_of_quota)
{
    SCOPED(job_close) struct job job = job_open(engine, pod, alone, true);
    if (job.objection.reason)
        return (struct reservation){0};

    struct decision decision = {0};
    AUTO_VEC struct tenures tenures = list_tenures(&job, is_of_quota);
    size_t awaited = count_awaited(&job, &tenures, &decision);
    if (awaited == 0)
        return (struct reservation){0};

    assert(tenures.items);
    int64_t ends_ms = tenures.items[awaited - 1].ends_ms;
    return (struct reservation){decision.holds, ends_ms == UNKNOWN_END ? 0 : ends_ms};
}
