/* The taints that keep off a pod that does not tolerate them. */
#include "engine/filter.h"

const struct taint *untolerated_taint(const struct shape *shape, const struct node *node,
                                      const struct taint *after)
{
    FOR_EACH (taint, node->taints)
        if ((!after || taint > after) && taint->effect != EFFECT_PREFER_NO_SCHEDULE &&
            !tolerations_cover(shape->tolerations, taint))
            return taint;
    return NULL;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    for (const struct taint *taint = NULL;
         (taint = untolerated_taint(query->shape, host->node, taint));)
        refuse_for_good(judgement,
                        (struct refusal){REASON_TAINT, symbol_text(taint->key), .taint = taint});
}

const struct filter FILTER_TAINTS = {.check = check, .by_shape = true};
