/* The functions of optionals, and of lists as ordered values and as sets. */
#include "model/cel/function.h"

static struct cel_value optional_of(const struct cel_call *call)
{
    return call->count ? cel_some(call->meter, call->args[0]) : CEL_NONE;
}

static struct cel_value has_value(const struct cel_call *call)
{
    return CEL_BOOL_OF(call->args[0].count > 0);
}

static struct cel_value value_of(const struct cel_call *call)
{
    struct cel_value optional = call->args[0];
    return optional.count ? optional.items[0] : CEL_ERROR_OF("optional.none() dereference");
}

/* The variant is how an item must compare with the best so far to replace it. */
static struct cel_value extreme(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    if (list.count == 0)
        return cel_fail(call->meter, "%s called on empty list", call->variant < 0 ? "min" : "max");
    struct cel_value best = list.items[0];
    for (size_t i = 0; i < list.count && cel_spend(call->meter, 1); i++) {
        struct cel_value order = cel_order(call->meter, list.items[i], best);
        if (order.type == CEL_ERROR)
            return order;
        if (order.number == call->variant)
            best = list.items[i];
    }
    return best;
}

/* Whether some item of `items` is in `set` or, with `wanted` false, is missing from it. */
static bool some_item(struct cel_meter *meter, struct cel_value items, struct cel_value set,
                      bool wanted)
{
    for (size_t i = 0; i < items.count && cel_spend(meter, 1); i++)
        if (cel_list_has(meter, set, items.items[i]) == wanted)
            return true;
    return false;
}

static struct cel_value sets_contains(const struct cel_call *call)
{
    return CEL_BOOL_OF(!some_item(call->meter, call->args[1], call->args[0], false));
}

static struct cel_value sets_intersects(const struct cel_call *call)
{
    return CEL_BOOL_OF(some_item(call->meter, call->args[0], call->args[1], true));
}

static struct cel_value sets_equivalent(const struct cel_call *call)
{
    return CEL_BOOL_OF(!some_item(call->meter, call->args[0], call->args[1], false) &&
                       !some_item(call->meter, call->args[1], call->args[0], false));
}

const struct cel_function cel_collection_functions[] = {
    {"optional.of", "*", optional_of, 0},
    {"optional.none", "", optional_of, 0},
    {".hasValue", "o", has_value, 0},
    {".value", "o", value_of, 0},
    {".min", "l", extreme, -1},
    {".max", "l", extreme, 1},
    {"sets.contains", "ll", sets_contains, 0},
    {"sets.intersects", "ll", sets_intersects, 0},
    {"sets.equivalent", "ll", sets_equivalent, 0},
    {0},
};
