#include <string.h>

#include "model/cel/function.h"

enum {
    BELOW = 1,
    LEVEL = 2,
    ABOVE = 4
};

static struct cel_value equal(const struct cel_call *call)
{
    return cel_equal(call->meter, call->args[0], call->args[1]);
}

/* As in Kubernetes, values that == cannot compare are unequal. */
static struct cel_value differ(const struct cel_call *call)
{
    return CEL_BOOL_OF(!cel_same(call->meter, call->args[0], call->args[1]));
}

static struct cel_value compare(const struct cel_call *call)
{
    struct cel_value order = cel_order(call->meter, call->args[0], call->args[1]);
    if (order.type == CEL_ERROR)
        return order;
    return CEL_BOOL_OF(call->variant & (order.number < 0 ? BELOW : order.number ? ABOVE : LEVEL));
}

static struct cel_value in_list(const struct cel_call *call)
{
    return CEL_BOOL_OF(cel_list_has(call->meter, call->args[1], call->args[0]));
}

static struct cel_value in_map(const struct cel_call *call)
{
    return CEL_BOOL_OF(cel_map_find(call->meter, call->args[1], call->args[0]));
}

static struct cel_value invert(const struct cel_call *call)
{
    return CEL_BOOL_OF(!call->args[0].truth);
}

static struct cel_value negate(const struct cel_call *call)
{
    struct cel_value value = call->args[0];
    return value.type == CEL_INT ? cel_integer(CEL_INT, -value.number) : CEL_DOUBLE_OF(-value.real);
}

static struct cel_value on_integers(const struct cel_call *call)
{
    enum cel_type type = call->args[0].type;
    wide a = call->args[0].number, b = call->args[1].number;
    switch (call->variant) {
    case '+':
        return cel_integer(type, a + b);
    case '-':
        return cel_integer(type, a - b);
    case '*':
        /* A product of uints may not fit 127 bits; -1 stands for any that is too large. */
        return cel_integer(type, type == CEL_UINT && a && b > UINT64_MAX / a ? -1 : a * b);
    case '/':
        return b ? cel_integer(type, a / b) : CEL_ERROR_OF("division by zero");
    default:
        if (!b)
            return CEL_ERROR_OF("modulus by zero");
        /* The remainder fails where the quotient does. */
        return cel_integer(type, a == INT64_MIN && b == -1 ? -a : a % b);
    }
}

static struct cel_value on_doubles(const struct cel_call *call)
{
    double a = call->args[0].real, b = call->args[1].real;
    switch (call->variant) {
    case '+':
        return CEL_DOUBLE_OF(a + b);
    case '-':
        return CEL_DOUBLE_OF(a - b);
    case '*':
        return CEL_DOUBLE_OF(a * b);
    default:
        return CEL_DOUBLE_OF(a / b);
    }
}

static struct cel_value join_strings(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    char *text = cel_alloc(call->meter, a.length + b.length + 1, 1);
    if (!text)
        return CEL_TOO_COSTLY;
    memcpy(mempcpy(text, a.text, a.length), b.text, b.length);
    return CEL_TEXT_OF(CEL_STRING, text, a.length + b.length);
}

static struct cel_value join_lists(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    struct cel_value *items = cel_alloc(call->meter, a.count + b.count, sizeof(*items));
    if (!items)
        return CEL_TOO_COSTLY;
    for (size_t i = 0; i < a.count + b.count; i++)
        items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    return CEL_ITEMS_OF(CEL_LIST, items, a.count + b.count);
}

const struct cel_function cel_operators[] = {
    {"==", "**", equal, 0},        {"!=", "**", differ, 0},
    {"<", "**", compare, BELOW},   {"<=", "**", compare, BELOW | LEVEL},
    {">", "**", compare, ABOVE},   {">=", "**", compare, ABOVE | LEVEL},
    {"in", "*l", in_list, 0},      {"in", "*m", in_map, 0},
    {"!", "b", invert, 0},         {"+", "ii", on_integers, '+'},
    {"+", "uu", on_integers, '+'}, {"+", "dd", on_doubles, '+'},
    {"+", "ss", join_strings, 0},  {"+", "ll", join_lists, 0},
    {"-", "i", negate, 0},         {"-", "d", negate, 0},
    {"-", "ii", on_integers, '-'}, {"-", "uu", on_integers, '-'},
    {"-", "dd", on_doubles, '-'},  {"*", "ii", on_integers, '*'},
    {"*", "uu", on_integers, '*'}, {"*", "dd", on_doubles, '*'},
    {"/", "ii", on_integers, '/'}, {"/", "uu", on_integers, '/'},
    {"/", "dd", on_doubles, '/'},  {"%", "ii", on_integers, '%'},
    {"%", "uu", on_integers, '%'}, {0},
};
