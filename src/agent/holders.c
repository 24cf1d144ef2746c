#include "agent/state.h"

/* Under tickets the kubelet's IDs need not be those of the cards that a container has. */
void holders_find(const struct supply *supply, const char *resource, const char *id,
                  const char *uuid, struct holders *holders)
{
    const struct agent *agent = supply->agent;
    if (!handover_covers(supply, resource)) {
        FOR_EACH (held, agent->lister.held)
            if (slot_is_of(held->id, id))
                VEC_PUSH(*holders, (struct holder){held->ns, held->pod, held->container});
        return;
    }
    FOR_EACH (holding, agent->handover.books.holdings) {
        bool has_lasting = holding_lasting(*holding, uuid).holders > 0;
        FOR_EACH (share, (*holding)->shares)
            if (text_equal(share->uuid, uuid) && !(share->is_init && has_lasting))
                VEC_PUSH(*holders,
                         (struct holder){(*holding)->ns, (*holding)->name, share->container});
    }
}
