/* A node takes no pod while berth cannot tell what it has, or what is taken of it. */
#include "engine/filter.h"

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)query, (void)prepared;
    const struct object *node = &host->node->meta;
    if (node->fault.soundness == MALFORMED)
        refuse_for_good(judgement, (struct refusal){REASON_NODE_UNREADABLE, .blocker = node});
    if (host->unreadable_pods == 0)
        return;
    FOR_EACH (resident, host->residents)
        if (pod_is_unreadable(resident->pod))
            refuse(judgement,
                   (struct refusal){REASON_RESIDENT_UNREADABLE, .blocker = &resident->pod->meta});
}

const struct filter FILTER_CLOSED = {.check = check, .by_shape = true};
