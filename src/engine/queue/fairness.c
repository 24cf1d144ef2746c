#include "engine/queue/fairness.h"

static wide reachable(const struct capacity *capacity, const struct queue *queue,
                      const struct cap *resource)
{
    wide most = holdings_milli(&capacity->total, resource);
    for (; queue; queue = queue->parent) {
        const struct cap *max = caps_find(queue->terms.max, resource->name);
        most = max && (most == 0 || max->milli < most) ? max->milli : most;
    }
    return most;
}

static int64_t part_of(const struct capacity *capacity, const struct queue *queue, wide amount,
                       const struct cap *resource)
{
    if (amount == 0)
        return 0;

    const struct cap *guaranteed = caps_find(queue->terms.guaranteed, resource->name);
    wide whole = guaranteed && guaranteed->milli > 0 ? guaranteed->milli
                                                     : reachable(capacity, queue, resource);
    return whole > 0 ? wide_clamp(amount * 1000000 / whole) : 0;
}

static int64_t share_of(struct cluster *cluster, const struct queue *queue,
                        const struct holdings *held)
{
    const struct capacity *capacity = queue_books_capacity(cluster);
    int64_t share = 0;
    for (size_t i = 0; i < RESOURCE_FIXED; i++) {
        struct cap resource = cap_of_fixed(i);
        int64_t part = part_of(capacity, queue, holdings_milli(held, &resource), &resource);
        share = GREATER(share, part);
    }
    FOR_EACH (entry, held->usage.others) {
        struct cap resource = cap_make(entry->name->text, 0);
        int64_t part = part_of(capacity, queue, entry->value * 1000, &resource);
        share = GREATER(share, part);
    }
    return share;
}

int64_t queue_share(struct cluster *cluster, const struct queue *queue)
{
    return share_of(cluster, queue, &queue->account.stakes[STAKE_HELD]);
}

int64_t application_share(struct cluster *cluster, const struct queue *queue, const char *key)
{
    const struct application *application = map_get(&queue->account.applications, key);
    return application ? share_of(cluster, queue, &application->holdings) : 0;
}

int64_t queue_priority(const struct queue *queue, int depth, int64_t priority)
{
    for (; queue && queue->depth >= depth; queue = queue->parent)
        priority = (queue->terms.fences_priority ? 0 : priority) + queue->terms.priority_offset;
    return priority;
}

bool queue_is_within_guarantee(const struct queue *queue)
{
    bool has_any = false;
    for (; queue; queue = queue->parent) {
        FOR_EACH (cap, queue->terms.guaranteed) {
            if (account_milli(&queue->account, cap) > cap->milli)
                return false;
            has_any |= cap->milli > 0;
        }
    }
    return has_any;
}
