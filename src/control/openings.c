#include "control/openings.h"

#include "engine/card_fit.h"
#include "engine/filter.h"
#include "engine/neighbours.h"
#include "model/change.h"

bool pod_is_repelled(const struct cluster *cluster, const struct pod *pod)
{
    MAP_FOR_EACH (const struct bucket, bucket, &cluster->terms.buckets) {
        const struct pod_term *term = bucket->values.items[0];
        if (term_is_required_anti_affinity(term) && term_matches(cluster, term, pod))
            return true;
    }
    return false;
}

bool queue_path_has_limits(const struct cluster *cluster, const char *path)
{
    const struct queue *queue = path ? map_get(&cluster->books.queues, path) : NULL;
    bool has_any = !queue || queue_is_capped(queue);
    for (; queue; queue = queue->parent)
        has_any |= queue->terms.max_applications > 0;
    return has_any;
}

/* Then a pod's leaving, wherever it ran, may leave the queue owed. */
static bool has_guarantee(const struct cluster *cluster, const char *path)
{
    const struct queue *queue = path ? map_get(&cluster->books.queues, path) : NULL;
    while (queue && queue->terms.guaranteed.count == 0)
        queue = queue->parent;
    return queue;
}

static bool spans_nodes(const struct cluster *cluster, const struct pod *pod,
                        const struct decision *refusal)
{
    const struct diagnosis *diagnosis = &refusal->diagnosis;
    if (diagnosis->objection.reason || diagnosis->quota.reason || diagnosis->queue.path ||
        pod->volumes || pod->claims.count > 0 || pod->membership->style == GANG_TASK_GROUPS ||
        refusal->preemption.outcome == PREEMPTION_FOUND || pod_is_repelled(cluster, pod))
        return true;
    if (!diagnosis->could_fit_later && !diagnosis->gang.name)
        return false;

    /* The diagnosis does not show all that stopped an eviction, or a gang's other members. */
    bool has_hunted = refusal->preemption.outcome == PREEMPTION_USELESS;
    bool is_limited = queue_path_has_limits(cluster, diagnosis->queue_path) ||
                      index_get(&cluster->quotas, pod->meta.ns->text);
    return (is_limited && (has_hunted || diagnosis->gang.name)) ||
           (has_hunted && cluster->books.has_guarantees) ||
           has_guarantee(cluster, diagnosis->queue_path);
}

unsigned openings_narrow(const struct cluster *cluster, const struct pod *pod,
                         const struct decision *refusal, unsigned cures)
{
    if (!(cures & CHANGE_ROOM) || spans_nodes(cluster, pod, refusal))
        return cures;

    cures ^= CHANGE_ROOM | CURE_OPENING;
    if (refusal->diagnosis.could_fit_later || refusal->diagnosis.gang.name)
        cures |=
            CURE_PROMISE | (refusal->preemption.outcome == PREEMPTION_USELESS ? CURE_GANG_MATE : 0);
    return cures;
}

static bool stays(const struct resident *resident, const struct pod *pod)
{
    return resident->pod->priority >= pod->priority && !resident_is_promised(resident);
}

static bool may_have_resources(const struct host *host, const struct pod *pod)
{
    for (size_t i = 0; i < RESOURCE_FIXED; i++) {
        wide needed = pod->shape->resources.fixed[i];
        if (needed == 0)
            continue;
        FOR_EACH (resident, host->residents)
            needed += stays(resident, pod) ? resident->pod->shape->resources.fixed[i] : 0;
        if (needed > host->node->allocatable.fixed[i])
            return false;
    }
    return true;
}

static bool may_have_cards(const struct host *host, const struct pod *pod)
{
    const struct inventory *inventory = &host->node->inventory;
    struct ledger ledger = {0};
    ledger_reset(&ledger, inventory);
    FOR_EACH (resident, host->residents) {
        const struct shape *shape = resident->pod->shape;
        if (stays(resident, pod) && shape->gpus.asks.count > 0)
            ledger_charge(&ledger, inventory, &shape->gpus, &shape->resources,
                          resident_allocation(resident));
    }

    bool has_enough = true;
    FOR_EACH (ask, pod->shape->gpus.asks) {
        int64_t cards = 0;
        FOR_EACH (card, inventory->cards)
            cards += !card_check_room(card, ledger.loads.items[card - inventory->cards.items], ask,
                                      false);
        has_enough &= cards >= ask->count || inventory->modes[ask->vendor] != GPUS_BY_CARD;
    }
    VEC_FREE(ledger.loads);
    return has_enough;
}

static bool depends_on(const struct cluster *cluster, const struct pod *pod,
                       const struct pod *other)
{
    FOR_EACH (term, pod->shape->affinity.terms)
        if (term_is_required_anti_affinity(term) && term_matches(cluster, term, other))
            return true;
    return pod_awaits(cluster, pod, other);
}

bool opening_may_help(const struct cluster *cluster, const struct opening *opening,
                      const struct pod *pod)
{
    if (depends_on(cluster, pod, opening->pod))
        return true;

    const struct host *host = cluster_node(cluster, opening->node_name->text);
    return host && affinity_accepts(&pod->shape->affinity, host->name, host->node->meta.labels) &&
           !untolerated_taint(pod->shape, host->node, NULL) && may_have_resources(host, pod) &&
           (pod->shape->gpus.asks.count == 0 || may_have_cards(host, pod));
}
