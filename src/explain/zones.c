#include "explain/zones.h"

#include "explain/message.h"
#include "model/numa/topology.h"

static void put_amount(struct buffer *out, const char *before, const struct refusal *refusal,
                       int64_t amount)
{
    buffer_puts(out, before);
    message_put_amount(out, refusal->subject, amount);
}

static void put_room(struct buffer *out, const struct refusal *refusal)
{
    buffer_printf(out, " in node-%d: %s", refusal->zone.id, refusal->subject);
    put_amount(out, ": asked ", refusal, refusal->asked);
    if (refusal->zone.width > 1)
        buffer_printf(out, " over %d zones", refusal->zone.width);
    put_amount(out, ", free ", refusal, refusal->free);
    put_amount(out, " of ", refusal, refusal->total);
    if (refusal->zone.unsettled > 0) {
        put_amount(out, ", less up to ", refusal, refusal->zone.unsettled);
        buffer_puts(out, " for pods that the topology data does not show");
    }
}

static void put_width(struct buffer *out, const struct refusal *refusal)
{
    const struct numa_topology *topology = (const struct numa_topology *)refusal->blocker;
    assert(topology);
    buffer_printf(out, ": %s", refusal->subject);
    put_amount(out, ": asked ", refusal, refusal->asked);
    buffer_printf(out, ", which takes %d zone%s; %s", refusal->zone.width,
                  plural(refusal->zone.width),
                  topology->policy == ALIGN_SINGLE_ZONE
                      ? "single-numa-node allows one"
                      : "restricted wants the same number for each resource");
}

void zones_put_misfit(struct buffer *out, const struct refusal *refusal)
{
    const struct zone_refusal *zone = &refusal->zone;
    buffer_printf(out, "cannot align %s%s", zone->container ? "container " : "pod",
                  symbol_text(zone->container));
    switch (zone->misfit) {
    case MISFIT_NONE:
        break;
    case MISFIT_ROOM:
        put_room(out, refusal);
        break;
    case MISFIT_WIDTH:
        put_width(out, refusal);
        break;
    case MISFIT_REUSE:
        buffer_printf(out, " in node-%d: it must reuse the %s of an init container in another zone",
                      zone->id, refusal->subject);
        break;
    case MISFIT_MEMORY_GROUP:
        buffer_printf(out, " in node-%d: a zone's memory cannot serve both alone and in a group",
                      zone->id);
        break;
    case MISFIT_RIVAL:
        buffer_printf(out, ": it could take the zone that is kept for %s", refusal->blocker->key);
        break;
    case MISFIT_CARDS:
        buffer_printf(out, ": the kubelet would choose node-%d, where too few cards have room",
                      zone->id);
        break;
    case MISFIT_CARDS_APART:
        buffer_puts(out, ": no one zone has enough cards with room");
        break;
    }
}
