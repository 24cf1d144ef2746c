/* Requests against allocatable: the test that the kubelet repeats. */
#include "engine/filter.h"

static void check_one(const struct resources *asked, size_t position, int64_t total, wide used,
                      struct judgement *judgement)
{
    int64_t amount = resources_at(asked, position);
    if (amount == 0 || amount <= total - used)
        return;

    judgement->verdict.lacking |= 1U << position;
    struct refusal refusal = {
        .reason = REASON_INSUFFICIENT,
        .subject = resources_name(asked, position),
        .asked = amount,
        .free = wide_clamp(GREATER(total - used, 0)),
        .total = total,
    };
    (amount > total ? refuse_for_good : refuse)(judgement, refusal);
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    const struct resources *asked = &query->shape->resources, *has = &host->node->allocatable;
    assert(resources_count(asked) <= RESOURCE_MAX_PER_POD);

    for (size_t i = 0; i < RESOURCE_FIXED; i++)
        check_one(asked, i, has->fixed[i], host->used.fixed[i], judgement);
    for (size_t i = 0; i < asked->others.count; i++) {
        symbol name = asked->others.items[i].name;
        check_one(asked, RESOURCE_FIXED + i, resources_other(has, name),
                  usage_other(&host->used, name), judgement);
    }
}

const struct filter FILTER_RESOURCES = {.check = check, .by_shape = true};
