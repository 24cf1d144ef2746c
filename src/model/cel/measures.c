/* The functions that Kubernetes adds for quantities and versions. */
#include <string.h>

#include "model/cel/function.h"
#include "model/cel/semver.h"

enum {
    MILLI = 1000
};

enum reading {
    CONVERT,
    TEST
};

static bool holds_nul(struct cel_value string)
{
    return strlen(string.text) != string.length;
}

static struct cel_value read_quantity(const struct cel_call *call)
{
    struct cel_value value = {.type = CEL_QUANTITY};
    bool valid = !holds_nul(call->args[0]) && quantity_parse(call->args[0].text, &value.number);
    if (call->variant == TEST)
        return CEL_BOOL_OF(valid);
    return valid ? value : cel_fail(call->meter, "not a quantity: %.100s", call->args[0].text);
}

static struct cel_value read_semver(const struct cel_call *call)
{
    const char *text = call->args[0].text;
    if (call->count == 2 && call->args[1].truth)
        text = semver_normalize(&call->meter->arena, text);
    bool valid = !holds_nul(call->args[0]) && semver_is_valid(text);
    if (call->variant == TEST)
        return CEL_BOOL_OF(valid);
    if (!valid)
        return cel_fail(call->meter, "not a semantic version: %.100s", call->args[0].text);
    return CEL_TEXT_OF(CEL_SEMVER, text, strlen(text));
}

static struct cel_value compare_to(const struct cel_call *call)
{
    struct cel_value a = call->args[0], b = call->args[1];
    return CEL_INT_OF(a.type == CEL_SEMVER ? semver_compare(a.text, b.text)
                                           : COMPARE(a.number, b.number));
}

static struct cel_value compares_as(const struct cel_call *call)
{
    return CEL_BOOL_OF(compare_to(call).number == call->variant);
}

static struct cel_value version_part(const struct cel_call *call)
{
    return CEL_INT_OF((int64_t)semver_part(call->args[0].text, call->variant));
}

static struct cel_value sign(const struct cel_call *call)
{
    return CEL_INT_OF(COMPARE(call->args[0].number, 0));
}

static struct cel_value as_integer(const struct cel_call *call)
{
    wide milli = call->args[0].number;
    struct cel_value units = cel_integer(CEL_INT, milli / MILLI);
    bool valid = milli % MILLI == 0 && units.type == CEL_INT;
    if (call->variant == TEST)
        return CEL_BOOL_OF(valid);
    return valid ? units : CEL_ERROR_OF("cannot convert value to integer");
}

static struct cel_value as_double(const struct cel_call *call)
{
    return CEL_DOUBLE_OF((double)call->args[0].number / MILLI);
}

/* The variant is the sign of the second term. */
static struct cel_value add(const struct cel_call *call)
{
    const wide largest = (wide)1 << 120;
    wide term = call->args[1].number * (call->args[1].type == CEL_INT ? MILLI : 1);
    wide sum = call->args[0].number + call->variant * term;
    if (sum > largest || sum < -largest)
        return CEL_ERROR_OF("quantity overflow");
    return (struct cel_value){.type = CEL_QUANTITY, .number = sum};
}

const struct cel_function cel_measure_functions[] = {
    {"quantity", "s", read_quantity, CONVERT},
    {"isQuantity", "s", read_quantity, TEST},
    {"semver", "s", read_semver, CONVERT},
    {"semver", "sb", read_semver, CONVERT},
    {"isSemver", "s", read_semver, TEST},
    {"isSemver", "sb", read_semver, TEST},
    {".compareTo", "qq", compare_to, 0},
    {".compareTo", "vv", compare_to, 0},
    {".isLessThan", "qq", compares_as, -1},
    {".isLessThan", "vv", compares_as, -1},
    {".isGreaterThan", "qq", compares_as, 1},
    {".isGreaterThan", "vv", compares_as, 1},
    {".major", "v", version_part, 0},
    {".minor", "v", version_part, 1},
    {".patch", "v", version_part, 2},
    {"sign", "q", sign, 0},
    {".asInteger", "q", as_integer, CONVERT},
    {".isInteger", "q", as_integer, TEST},
    {".asApproximateFloat", "q", as_double, 0},
    {".add", "qq", add, 1},
    {".add", "qi", add, 1},
    {".sub", "qq", add, -1},
    {".sub", "qi", add, -1},
    {0},
};
