#include "engine/filter.h"

static bool ports_collide(const struct host_port *a, const struct host_port *b)
{
    return a->port == b->port && a->protocol == b->protocol &&
           (!a->address || !b->address || a->address == b->address);
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    FOR_EACH (wanted, query->shape->ports)
        FOR_EACH (resident, host->residents)
            FOR_EACH (taken, resident->pod->shape->ports)
                if (ports_collide(wanted, taken))
                    refuse(judgement, (struct refusal){REASON_PORTS, .asked = wanted->port,
                                                       .blocker = &resident->pod->meta});
}

const struct filter FILTER_PORTS = {.check = check, .by_shape = true};
