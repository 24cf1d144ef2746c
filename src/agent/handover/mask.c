#include "agent/handover/mask.h"

void mask_add(struct mask *mask, const char *units)
{
    for (const char *next = units; next && *next;) {
        char *end;
        unsigned long first = strtoul(next, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long unit = first; unit <= last && unit < GPU_MOST_UNITS; unit++)
            mask->has[unit] = true;
        next = *end == ',' ? end + 1 : NULL;
    }
}

static const char *list_units(struct arena *arena, const struct mask *mask, int count)
{
    SCOPED(buffer_free) struct buffer out = {0};
    for (int unit = 0; unit < count; unit++) {
        if (mask->has[unit] && (unit == 0 || !mask->has[unit - 1]))
            buffer_printf(&out, "%s%d", out.length ? "," : "", unit);
        if (mask->has[unit] && (unit + 1 == count || !mask->has[unit + 1]))
            buffer_printf(&out, "-%d", unit);
    }
    return out.length ? arena_strdup(arena, out.bytes) : NULL;
}

const char *mask_carve(struct arena *arena, const struct mask *taken, struct gpu_compute compute,
                       int32_t percent)
{
    struct mask carved = {0};
    size_t size = (size_t)compute.group;
    int wanted = GREATER(compute.units / compute.group * percent / 100, 1);
    for (int unit = 0; unit + compute.group <= compute.units && wanted > 0; unit += compute.group) {
        if (memchr(&taken->has[unit], true, size))
            continue;
        memset(&carved.has[unit], true, size);
        wanted--;
    }
    return list_units(arena, &carved, compute.units);
}
