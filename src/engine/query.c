#include "engine/query.h"

void *query_refuse_pod(struct query *query, struct refusal objection)
{
    if (!query->objection.reason)
        query->objection = objection;
    return NULL;
}

bool query_needs(struct query *query, enum kind kind)
{
    if (query->cluster->states[kind] == STATE_READY)
        return true;
    query_refuse_pod(query, (struct refusal){REASON_KIND_UNREAD, .kind = kind});
    return false;
}

bool query_needs_sound(struct query *query, const struct object *object)
{
    if (!object || object->fault.soundness == SOUND)
        return true;
    query_refuse_pod(query, (struct refusal){REASON_FLAWED, .blocker = object});
    return false;
}
