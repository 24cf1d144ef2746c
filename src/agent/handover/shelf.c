#include "agent/handover/shelf.h"

#include <inttypes.h>

void shelf_free(struct shelf *shelf)
{
    FOR_EACH (ware, shelf->wares) {
        symbol_release(ware->card.uuid);
        symbol_release(ware->card.model);
    }
    VEC_FREE(shelf->wares);
}

const struct ware *shelf_find(const struct shelf *shelf, const char *uuid)
{
    FOR_EACH (ware, shelf->wares)
        if (symbol_is(ware->card.uuid, uuid))
            return ware;
    return NULL;
}

const struct ware *shelf_find_slot(const struct shelf *shelf, const char *slot_id)
{
    FOR_EACH (ware, shelf->wares)
        if (slot_is_of(slot_id, ware->id))
            return ware;
    return NULL;
}

const char *slot_id(struct arena *arena, const char *device_id, int64_t slot)
{
    return slot ? arena_printf(arena, "%s" SLOT_MARK "%" PRId64, device_id, slot) : device_id;
}

bool slot_is_of(const char *slot_id, const char *device_id)
{
    if (!text_starts_with(slot_id, device_id))
        return false;
    const char *rest = slot_id + strlen(device_id);
    return !*rest || text_starts_with(rest, SLOT_MARK);
}
