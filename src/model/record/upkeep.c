#include "model/record/upkeep.h"

enum {
    TOLERATED_WASTE = 50
};

static bool is_current(const struct records *records, const struct record *record)
{
    return records_get(records, record->ref) == record;
}

/* Arenas free nothing singly, so what lives is copied out once it is the lesser part. */
static void compact(struct upkeep *upkeep)
{
    struct records *records = upkeep->records;
    if (upkeep->waste < records->by_ref.count + TOLERATED_WASTE)
        return;

    SCOPED(records_free) struct records old = *records;
    SCOPED(arena_free) struct arena scratch = {0};
    *records = (struct records){0};
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        FOR_EACH (each, old.of[kind]) {
            struct record moved = **each;
            moved.records = &old;
            if (is_current(&old, *each))
                records_add(records, kind, record_glance(&moved, &scratch));
            arena_reset(&scratch);
        }
    }
    *upkeep = (struct upkeep){records, .is_unsettled = true};
}

bool upkeep_remove(struct upkeep *upkeep, enum kind kind, const char *key)
{
    AUTO_FREE char *ref = xasprintf("%s/%s", KINDS[kind].name, key);
    const struct record *record = records_get(upkeep->records, ref);
    if (!record || record->kind != kind)
        return false;
    map_remove(&upkeep->records->by_ref, ref);
    upkeep->waste++;
    upkeep->is_unsettled = true;
    compact(upkeep);
    return true;
}

bool upkeep_put(struct upkeep *upkeep, enum kind kind, const char *key, const struct tree *tree)
{
    bool was_there = upkeep_remove(upkeep, kind, key);
    size_t before = upkeep->records->by_ref.count;
    records_add(upkeep->records, kind, tree);
    bool is_there = upkeep->records->by_ref.count > before;
    upkeep->is_unsettled |= is_there;
    return was_there || is_there;
}

void upkeep_settle(struct upkeep *upkeep)
{
    struct records *records = upkeep->records;
    if (!upkeep->is_unsettled)
        return;

    upkeep->waste += records->lists.count / 8; /* a list is far smaller than a record */
    compact(upkeep);
    MAP_FOR_EACH (struct record_list, list, &records->lists)
        VEC_FREE(*list);
    map_free(&records->lists);
    for (enum kind kind = 0; kind < KIND_API_COUNT; kind++) {
        size_t kept = 0;
        FOR_EACH (each, records->of[kind])
            if (is_current(records, *each))
                records->of[kind].items[kept++] = *each;
        records->of[kind].count = kept;
    }
    records_finish(records);
    upkeep->is_unsettled = false;
}
