#include "model/cel/value.h"

#include <math.h>
#include <string.h>

#include "model/cel/semver.h"

bool cel_spend(struct cel_meter *meter, uint64_t cost)
{
    meter->cost += LESSER(cost, CEL_MOST_COST + 1);
    return meter->cost <= CEL_MOST_COST;
}

bool cel_spend_bytes(struct cel_meter *meter, uint64_t bytes)
{
    return cel_spend(meter, (bytes + CEL_BYTES_PER_COST - 1) / CEL_BYTES_PER_COST);
}

void *cel_alloc(struct cel_meter *meter, size_t count, size_t size)
{
    return cel_spend_bytes(meter, count * size) ? arena_alloc(&meter->arena, count, size) : NULL;
}

struct cel_value cel_fail(struct cel_meter *meter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&meter->arena, format, arguments);
    va_end(arguments);
    return cel_spend_bytes(meter, strlen(message)) ? CEL_ERROR_OF(message) : CEL_TOO_COSTLY;
}

struct cel_value cel_string_copy(struct cel_meter *meter, const char *bytes, size_t length)
{
    char *copy = cel_alloc(meter, length + 1, 1);
    return copy ? CEL_TEXT_OF(CEL_STRING, memcpy(copy, bytes, length), length) : CEL_TOO_COSTLY;
}

struct cel_value cel_some(struct cel_meter *meter, struct cel_value value)
{
    if (value.type == CEL_ERROR)
        return value;
    struct cel_value *item = cel_alloc(meter, 1, sizeof(*item));
    if (!item)
        return CEL_TOO_COSTLY;
    *item = value;
    return CEL_ITEMS_OF(CEL_OPTIONAL, item, 1);
}

struct cel_value cel_integer(enum cel_type type, wide number)
{
    if (type == CEL_INT && (number < INT64_MIN || number > INT64_MAX))
        return CEL_ERROR_OF("integer overflow");
    if (type == CEL_UINT && (number < 0 || number > UINT64_MAX))
        return CEL_ERROR_OF("unsigned integer overflow");
    return (struct cel_value){.type = type, .number = number};
}

const char *cel_type_name(enum cel_type type)
{
    static const char *const names[] = {
        [CEL_ERROR] = "error",
        [CEL_NULL] = "null_type",
        [CEL_BOOL] = "bool",
        [CEL_INT] = "int",
        [CEL_UINT] = "uint",
        [CEL_DOUBLE] = "double",
        [CEL_STRING] = "string",
        [CEL_QUANTITY] = "kubernetes.Quantity",
        [CEL_SEMVER] = "kubernetes.Semver",
        [CEL_LIST] = "list",
        [CEL_MAP] = "map",
        [CEL_OPTIONAL] = "optional_type",
    };
    return names[type];
}

bool cel_is_number(struct cel_value value)
{
    return value.type == CEL_INT || value.type == CEL_UINT || value.type == CEL_DOUBLE;
}

static struct cel_value order_numbers(struct cel_value a, struct cel_value b)
{
    if (a.type != CEL_DOUBLE && b.type != CEL_DOUBLE)
        return CEL_INT_OF(COMPARE(a.number, b.number));
    double x = a.type == CEL_DOUBLE ? a.real : (double)a.number;
    double y = b.type == CEL_DOUBLE ? b.real : (double)b.number;
    if (isnan(x) || isnan(y))
        return CEL_ERROR_OF("NaN values cannot be ordered");
    return CEL_INT_OF(COMPARE(x, y));
}

struct cel_value cel_order(struct cel_meter *meter, struct cel_value a, struct cel_value b)
{
    if (cel_is_number(a) && cel_is_number(b))
        return order_numbers(a, b);
    if (a.type == CEL_BOOL && b.type == CEL_BOOL)
        return CEL_INT_OF(COMPARE(a.truth, b.truth));
    if (a.type != CEL_STRING || b.type != CEL_STRING)
        return CEL_NO_OVERLOAD;

    size_t shared = LESSER(a.length, b.length);
    if (!cel_spend_bytes(meter, shared))
        return CEL_TOO_COSTLY;
    int order = memcmp(a.text, b.text, shared);
    return CEL_INT_OF(order ? COMPARE(order, 0) : COMPARE(a.length, b.length));
}

static struct cel_value equal_at(struct cel_meter *meter, struct cel_value a, struct cel_value b,
                                 int depth);

/* As in Kubernetes, items that cannot be compared do not make their containers differ. */
static bool items_equal(struct cel_meter *meter, struct cel_value a, struct cel_value b, int depth)
{
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++) {
        bool keyed = a.type == CEL_MAP;
        const struct cel_value *other =
            keyed ? cel_map_find(meter, b, a.items[2 * i]) : &b.items[i];
        if (!other || !cel_spend(meter, 1))
            return false;
        struct cel_value equal = equal_at(meter, a.items[keyed ? 2 * i + 1 : i], *other, depth + 1);
        if (equal.type == CEL_BOOL && !equal.truth)
            return false;
    }
    return true;
}

static struct cel_value equal_at(struct cel_meter *meter, struct cel_value a, struct cel_value b,
                                 int depth)
{
    /* Variables let a value nest deeper than the expression that builds it. */
    if (!cel_spend(meter, depth > CEL_MOST_DEPTH ? UINT64_MAX : 0))
        return CEL_TOO_COSTLY;
    if (a.type == CEL_NULL || b.type == CEL_NULL)
        return CEL_BOOL_OF(a.type == b.type);
    if (a.type != b.type && !(cel_is_number(a) && cel_is_number(b)))
        return a.type == CEL_QUANTITY || a.type == CEL_SEMVER ? CEL_NO_OVERLOAD
                                                              : CEL_BOOL_OF(false);
    switch (a.type) {
    case CEL_QUANTITY:
        return CEL_BOOL_OF(a.number == b.number);
    case CEL_SEMVER:
        return CEL_BOOL_OF(cel_spend_bytes(meter, a.length + b.length) &&
                           semver_compare(a.text, b.text) == 0);
    case CEL_OPTIONAL:
        return a.count && b.count ? equal_at(meter, a.items[0], b.items[0], depth + 1)
                                  : CEL_BOOL_OF(a.count == b.count);
    case CEL_LIST:
    case CEL_MAP:
        return CEL_BOOL_OF(items_equal(meter, a, b, depth));
    default: {
        struct cel_value order = cel_order(meter, a, b);
        return CEL_BOOL_OF(order.type == CEL_INT && order.number == 0);
    }
    }
}

struct cel_value cel_equal(struct cel_meter *meter, struct cel_value a, struct cel_value b)
{
    return equal_at(meter, a, b, 0);
}

bool cel_same(struct cel_meter *meter, struct cel_value a, struct cel_value b)
{
    if (a.type == CEL_STRING && b.type == CEL_STRING && a.length != b.length)
        return false;
    struct cel_value equal = cel_equal(meter, a, b);
    return equal.type == CEL_BOOL && equal.truth;
}

const struct cel_value *cel_map_find(struct cel_meter *meter, struct cel_value map,
                                     struct cel_value key)
{
    if (!cel_spend_bytes(meter, map.count))
        return NULL;
    for (size_t i = 0; i < map.count; i++)
        if (cel_same(meter, map.items[2 * i], key))
            return &map.items[2 * i + 1];
    return NULL;
}

bool cel_list_has(struct cel_meter *meter, struct cel_value list, struct cel_value item)
{
    for (size_t i = 0; i < list.count && cel_spend(meter, 1); i++)
        if (cel_same(meter, item, list.items[i]))
            return true;
    return false;
}
