#include "agent/handover/zoning.h"

bool zoning_admits(const struct slotting *slotting, const struct ware *ware)
{
    if (!slotting->entry || ware->card.numa < 0)
        return true;
    FOR_EACH (id, slotting->entry->ids) {
        const struct ware *owner = shelf_find_slot(slotting->shelf, *id);
        if (!owner || owner->card.numa < 0 || owner->card.numa == ware->card.numa)
            return true;
    }
    return false;
}

static bool is_pinned(const struct slotting *slotting, const char *container, const char *resource)
{
    if (text_equal(resource, "cpu"))
        return slotting->kubelet.pins_cpus;
    if (resource_is_memory(resource))
        return slotting->kubelet.pins_memory;
    const struct checkpoint_entry *device =
        checkpoint_find(slotting->checkpoint, slotting->entry->pod_uid, container, resource);
    return device && device->has_zone && !text_equal(resource, slotting->entry->resource);
}

/* Whether the kubelet has aligned anything else with the slots. */
static bool is_tied(const struct slotting *slotting)
{
    FOR_EACH (container, slotting->pod->shape->pins) {
        if (!slotting->kubelet.aligns_pods &&
            !symbol_is(container->name, slotting->entry->container))
            continue;
        FOR_EACH (amount, container->amounts)
            if (is_pinned(slotting, symbol_text(container->name), amount->name->text))
                return true;
    }
    return false;
}

/* One zone may have the slots for more cards than it has. */
static bool must_spread(const struct slotting *slotting)
{
    size_t count = 0;
    FOR_EACH (ware, slotting->shelf->wares)
        count += text_equal(VENDORS[ware->card.vendor].count, slotting->entry->resource) &&
                 zoning_admits(slotting, ware);
    return count < slotting->entry->ids.count;
}

enum zoning zoning_of(const struct slotting *slotting)
{
    enum alignment_policy policy = slotting->kubelet.policy;
    if (policy == ALIGN_NONE || !slotting->entry)
        return ZONING_OFF;
    if (!is_tied(slotting))
        return policy == ALIGN_BEST_EFFORT ? ZONING_OFF : ZONING_PREFERRED;
    return policy == ALIGN_BEST_EFFORT || (policy == ALIGN_RESTRICTED && must_spread(slotting))
               ? ZONING_PREFERRED
               : ZONING_REQUIRED;
}
