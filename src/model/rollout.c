#include "model/rollout.h"

#include "base/text.h"

static int64_t resolve(const char *text, int64_t replicas, bool rounds_up)
{
    char *end;
    int64_t amount = strtoll(text_or(text, "25%"), &end, 10);
    amount = LESSER(GREATER(amount, 0), MOST_PLANNED_PODS);
    return *end == '%' ? (replicas * amount + (rounds_up ? 99 : 0)) / 100 : amount;
}

struct rollout rollout_make(const struct tree *strategy, int64_t replicas)
{
    replicas = LESSER(GREATER(replicas, 0), MOST_PLANNED_PODS);
    if (tree_is_at(strategy, "type", "Recreate"))
        return (struct rollout){.replicas = replicas, .unavailable = replicas};

    int64_t surge = resolve(tree_text_at(strategy, "rollingUpdate.maxSurge"), replicas, true);
    int64_t unavailable =
        resolve(tree_text_at(strategy, "rollingUpdate.maxUnavailable"), replicas, false);
    return (struct rollout){.replicas = replicas,
                            .surge = surge,
                            .unavailable = surge + unavailable == 0 ? 1 : unavailable};
}
