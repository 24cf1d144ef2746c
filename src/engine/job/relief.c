/* Sibling queues borrow from each other under their parent's maximum, too. A queue that is owed
 * may then find nodes free and the parent full, and takes back quota wherever the borrowers run. */
#include "engine/job/job.h"

#include "engine/preempt/budgets.h"
#include "engine/preempt/cost.h"
#include "model/dra/charge.h"

#include <string.h>

struct relief {
    const struct job *job;
    const struct preemption_terms *terms;
    struct allowances allowances;
    struct victims taken;
    VEC(size_t) unit_starts; /* in `taken` */
};

static void relief_free(struct relief *relief)
{
    VEC_FREE(relief->taken);
    VEC_FREE(relief->unit_starts);
}

/* The first to go: those leaving anyway, those that do not mind, the lowest, the newest. */
static int compare_borrowers(const void *left, const void *right)
{
    const struct victim *a = left, *b = right;
    const int orders[] = {
        COMPARE(b->leaving, a->leaving),
        COMPARE(a->pod->membership->shuns_preemption, b->pod->membership->shuns_preemption),
        COMPARE(a->pod->priority, b->pod->priority),
        COMPARE(pod_start_ms(b->pod), pod_start_ms(a->pod)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return victim_compare_keys(b, a);
}

static struct victims list_borrowers(const struct relief *relief, const struct queue_refusal *full)
{
    struct cluster *cluster = relief->job->engine->cluster;
    const struct queue *limiting = map_get(&cluster->books.queues, full->path);
    struct cap resource = cap_make(full->resource, 0);

    struct victims borrowers = {0};
    FOR_EACH (host, cluster->nodes) {
        FOR_EACH (resident, (*host)->residents) {
            const struct pod *pod = resident->pod;
            if (resident->hold ||
                queue_at_depth(queue_of_resident(cluster, *resident), limiting->depth) != limiting)
                continue;
            SCOPED(holdings_free) struct holdings held = {0};
            struct footprint footprint =
                footprint_of_resident(cluster, *host, (struct resident){pod, NULL});
            holdings_add(&held, &footprint, 1);
            if (holdings_milli(&held, &resource) > 0)
                VEC_PUSH(borrowers,
                         (struct victim){pod, .leaving = pod_is_leaving(relief->terms, pod)});
        }
    }
    SORT(borrowers, compare_borrowers);
    return borrowers;
}

static bool take_unit(struct relief *relief, const struct pod *pod)
{
    const struct claimant *claimant = &relief->job->claimant;
    size_t start = relief->taken.count;
    if (cluster_get(claimant->cluster, KIND_POD, pod->meta.key) != pod ||
        !victims_add_unit(&relief->taken, claimant, relief->terms, pod, true))
        return false;

    if (allowances_count_broken(relief->allowances, &relief->taken) > 0 ||
        !victims_leave_guarantees(&relief->taken, claimant, relief->terms)) {
        relief->taken.count = start;
        return false;
    }
    VEC_PUSH(relief->unit_starts, start);
    for (size_t i = start; i < relief->taken.count; i++)
        victim_take_away(claimant->cluster, &relief->taken.items[i]);
    return true;
}

static bool has_room(const struct job *job, const struct holdings *held, struct queue_refusal *ret)
{
    return limits_admit(&job->engine->cluster->books, job->claimant.queue, job->pod, held, true,
                        ret);
}

/* A later, larger unit may have made an earlier one needless. */
static void add_needed(const struct relief *relief, const struct holdings *held,
                       struct victims *victims)
{
    struct cluster *cluster = relief->job->engine->cluster;
    size_t end = relief->taken.count;
    for (size_t unit = relief->unit_starts.count; unit-- > 0;) {
        size_t start = relief->unit_starts.items[unit];
        struct trial reprieve = trial_begin(cluster);
        for (size_t i = start; i < end; i++)
            victim_put_back(cluster, &relief->taken.items[i]);

        bool is_needed = !has_room(relief->job, held, NULL);
        (is_needed ? trial_undo : trial_keep)(&reprieve);
        for (size_t i = start; is_needed && i < end; i++)
            VEC_PUSH(*victims, relief->taken.items[i]);
        end = start;
    }
}

bool relieve_queues(const struct job *job, const struct preemption_terms *terms,
                    const struct holdings *held, struct victims *victims)
{
    struct queue_refusal full;
    if (!job->claimant.queue || has_room(job, held, &full))
        return true;

    SCOPED(relief_free)
    struct relief relief = {
        job, terms,
        .allowances = allowances_of(&job->engine->job_arena, job->engine->cluster, terms->ordered)};
    do {
        if (!queue_refusal_is_of_max(&full))
            return false;

        struct queue_refusal next;
        bool is_relieved = false;
        AUTO_VEC struct victims borrowers = list_borrowers(&relief, &full);
        FOR_EACH (borrower, borrowers)
            if (!is_relieved && take_unit(&relief, borrower->pod))
                is_relieved = has_room(job, held, &next) || next.path != full.path ||
                              next.resource != full.resource;
        if (!is_relieved)
            return false;
    } while (!has_room(job, held, &full));

    add_needed(&relief, held, victims);
    return true;
}
