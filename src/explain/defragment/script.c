#include "explain/defragment/script.h"

#include "explain/kubectl.h"

static void set_cordons(struct inquiry *inquiry, const struct sites *sites, const char *verb,
                        struct step *step)
{
    FOR_EACH (site, *sites)
        if (!(*site)->node->cordoned)
            VEC_PUSH(
                step->commands,
                kubectl_on(inquiry, verb, records_of(inquiry->records, &(*site)->node->meta)->ref));
}

void script_write(struct inquiry *inquiry, const struct sites *opened, struct step *step)
{
    set_cordons(inquiry, opened, "cordon", step);
    FOR_EACH (move, step->moves)
        VEC_PUSH(step->commands, kubectl_evict(inquiry, move->pod));
    set_cordons(inquiry, opened, "uncordon", step);

    /* Or the next step could take the room. A hand-written pod does not exist yet. */
    FOR_EACH (hold, step->starts)
        if (*(*hold)->meta.version)
            VEC_PUSH(step->commands,
                     kubectl_on(inquiry, "wait --for=condition=PodScheduled --timeout=10m",
                                inquiry_text(inquiry, "Pod/%s", (*hold)->meta.key)));
}
