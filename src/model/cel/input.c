#include "model/cel/input.h"

#include "base/text.h"
#include "model/cel/semver.h"

static struct cel_value text_value(enum cel_type type, const char *text)
{
    text = text_or(text, "");
    return CEL_TEXT_OF(type, text, strlen(text));
}

static struct cel_value convert(struct cel_meter *meter, const struct device_value *value)
{
    switch (value->type) {
    case DEVICE_INT:
        return cel_integer(CEL_INT, value->number);
    case DEVICE_BOOL:
        return CEL_BOOL_OF(value->number != 0);
    case DEVICE_STRING:
        return text_value(CEL_STRING, value->text);
    case DEVICE_VERSION:
        if (!semver_is_valid(text_or(value->text, "")))
            return cel_fail(meter, "attribute %.100s: not a semantic version", value->name);
        return text_value(CEL_SEMVER, value->text);
    default:
        return (struct cel_value){.type = CEL_QUANTITY, .number = value->number};
    }
}

/* The map of the names in one domain. It is written at `entries`. */
static struct cel_value gather_domain(struct cel_meter *meter, struct device_values values,
                                      const char *domain, struct cel_value *entries)
{
    size_t count = 0;
    if (!cel_spend(meter, values.count))
        return CEL_TOO_COSTLY;
    FOR_EACH (value, values) {
        if (!text_equal(text_or(value->domain, ""), domain))
            continue;
        entries[2 * count] = text_value(CEL_STRING, value->name);
        entries[2 * count + 1] = convert(meter, value);
        if (entries[2 * count + 1].type == CEL_ERROR)
            return entries[2 * count + 1];
        count++;
    }
    return CEL_ITEMS_OF(CEL_MAP, entries, count);
}

static struct cel_value gather_domains(struct cel_meter *meter, struct device_values values)
{
    struct cel_value *domains = cel_alloc(meter, 2 * values.count, sizeof(*domains));
    struct cel_value *entries = cel_alloc(meter, 2 * values.count, sizeof(*entries));
    if (!domains || !entries)
        return CEL_TOO_COSTLY;
    struct cel_value map = {.type = CEL_MAP, .has_every_key = true, .items = domains, .count = 0};
    FOR_EACH (value, values) {
        struct cel_value domain = text_value(CEL_STRING, value->domain);
        if (cel_map_find(meter, map, domain))
            continue;
        struct cel_value names = gather_domain(meter, values, domain.text, entries);
        if (names.type == CEL_ERROR)
            return names;
        entries += 2 * names.count;
        domains[2 * map.count] = domain;
        domains[2 * map.count++ + 1] = names;
    }
    return map;
}

struct cel_value cel_input(struct cel_meter *meter, const struct cel_device *device)
{
    const struct cel_value fields[] = {
        text_value(CEL_STRING, "driver"),
        text_value(CEL_STRING, device->driver),
        text_value(CEL_STRING, "attributes"),
        gather_domains(meter, device->attributes),
        text_value(CEL_STRING, "capacity"),
        gather_domains(meter, device->capacity),
        text_value(CEL_STRING, "allowMultipleAllocations"),
        CEL_BOOL_OF(device->allows_multiple_allocations),
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].type == CEL_ERROR)
            return fields[i];
    return CEL_ITEMS_OF(CEL_MAP,
                        arena_copy(&meter->arena, fields, COUNT_OF(fields), sizeof(*fields)),
                        COUNT_OF(fields) / 2);
}
