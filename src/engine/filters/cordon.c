/* spec.unschedulable. */
#include "engine/filter.h"

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    if (host->node->cordoned && !tolerations_cover_cordon(query->shape->tolerations))
        refuse_for_good(judgement, (struct refusal){.reason = REASON_CORDONED});
}

const struct filter FILTER_CORDON = {.check = check, .by_shape = true};
