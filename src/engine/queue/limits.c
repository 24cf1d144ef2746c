#include "engine/queue/limits.h"

#include "model/dra/charge.h"

struct request {
    const char *application;
    const struct holdings *asked;
    bool is_counted;
};

/* How many stand in the way of this application. None do once it runs. */
static int64_t count_rivals(const struct account *account, const char *key)
{
    const struct application *own = account ? map_get(&account->applications, key) : NULL;
    if (!account || (own && (ptrdiff_t)own->pods > own->promised))
        return 0;
    return (int64_t)account->applications.count - (own != NULL);
}

static bool admits(const struct request *request, const struct account *account, struct caps max,
                   int64_t max_applications, struct queue_refusal *refusal)
{
    FOR_EACH (cap, max) {
        wide asked = holdings_milli(request->asked, cap);
        wide used = account_milli(account, cap) - (request->is_counted ? asked : 0);
        if (asked == 0 || used + asked <= cap->milli)
            continue;
        refusal->resource = cap->name;
        refusal->asked = asked;
        refusal->used = used;
        refusal->max = cap->milli;
        refusal->promised = account ? holdings_milli(&account->stakes[STAKE_PROMISED], cap) : 0;
        return false;
    }

    int64_t rivals = max_applications ? count_rivals(account, request->application) : 0;
    if (!max_applications || rivals < max_applications)
        return true;
    refusal->asked = 1000;
    refusal->used = (wide)rivals * 1000;
    refusal->max = (wide)max_applications * 1000;
    return false;
}

static bool admits_under(const struct request *request, struct bound_limit bound,
                         struct queue_refusal *refusal)
{
    return !bound.limit ||
           admits(request, bound.account, bound.limit->max, bound.limit->max_applications, refusal);
}

bool limits_admit(const struct queue_books *books, const struct queue *queue, const struct pod *pod,
                  const struct holdings *asked, bool is_counted, struct queue_refusal *ret)
{
    struct request request = {application_key(pod), asked, is_counted};
    for (; queue; queue = queue->parent) {
        struct queue_refusal refusal = {.path = queue->path};
        struct bound_limit user = queue_user_limit(books, queue, pod);
        struct bound_limit group = queue_group_limit(books, queue, pod);

        if (!admits_under(&request, user, &refusal))
            refusal.user = user.name;
        else if (!admits_under(&request, group, &refusal))
            refusal.group = group.name;
        else if (admits(&request, &queue->account, queue->terms.max, queue->terms.max_applications,
                        &refusal))
            continue;

        if (ret)
            *ret = refusal;
        return false;
    }
    return true;
}

bool queue_is_capped(const struct queue *queue)
{
    for (; queue; queue = queue->parent)
        if (queue->terms.max.count > 0 || (queue->spec && queue->spec->limits.count > 0))
            return true;
    return false;
}

void holdings_add_least(struct holdings *holdings, struct cluster *cluster, const struct pod *pod)
{
    struct footprint footprint =
        footprint_on_cards(pod, queue_books_capacity(cluster)->largest_card_mib);

    /* A percentage comes to the fewest MiB on the smallest card, which may be on any node. */
    struct footprint unsized = footprint_on_cards(pod, (int32_t[VENDOR_COUNT]){0});
    footprint.shares = unsized.shares;
    footprint_add_devices(&footprint, cluster, pod, (struct device_choices){0});
    holdings_add(holdings, &footprint, 1);
}
