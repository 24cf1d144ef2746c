/* int(), uint(), double(), string(), bool() and dyn(). */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "model/cel/function.h"

enum {
    DOUBLE_DIGITS = 17
};

static struct cel_value unconvertible(const struct cel_call *call, enum cel_type type)
{
    return cel_fail(call->meter, "type conversion error from '%s' to '%s'",
                    cel_type_name(call->args[0].type), cel_type_name(type));
}

static struct cel_value unchanged(const struct cel_call *call)
{
    return call->args[0];
}

static struct cel_value integer_from_integer(const struct cel_call *call)
{
    return cel_integer((enum cel_type)call->variant, call->args[0].number);
}

static struct cel_value integer_from_double(const struct cel_call *call)
{
    double real = call->args[0].real;
    bool fits = (call->variant == CEL_INT ? real > -0x1p63 : real >= 0) && real < 0x1p64;
    return cel_integer((enum cel_type)call->variant, fits ? (wide)real : (wide)UINT64_MAX + 1);
}

static struct cel_value integer_from_string(const struct cel_call *call)
{
    enum cel_type type = (enum cel_type)call->variant;
    const char *text = call->args[0].text, *end = text + call->args[0].length;
    const char *digits = text + (type == CEL_INT && (*text == '-' || *text == '+')), *at = digits;
    wide number = 0;
    for (; isdigit((unsigned char)*at) && number <= UINT64_MAX; at++)
        number = number * 10 + (*at - '0');
    struct cel_value value = cel_integer(type, *text == '-' ? -number : number);
    return at == digits || at != end || value.type == CEL_ERROR ? unconvertible(call, type) : value;
}

static struct cel_value double_from_integer(const struct cel_call *call)
{
    return CEL_DOUBLE_OF((double)call->args[0].number);
}

static struct cel_value double_from_string(const struct cel_call *call)
{
    const char *text = call->args[0].text;
    char *end;
    errno = 0;
    double real = strtod(text, &end);
    bool lacks_exponent = strpbrk(text, "xX") && !strpbrk(text, "pP");
    if (end == text || end != text + call->args[0].length || isspace((unsigned char)*text) ||
        lacks_exponent || (errno == ERANGE && isinf(real)))
        return unconvertible(call, CEL_DOUBLE);
    return CEL_DOUBLE_OF(real);
}

static struct cel_value bool_from_string(const struct cel_call *call)
{
    const char *text = call->args[0].text;
    bool truth = words_contain(WORDS("1", "t", "T", "true", "TRUE", "True"), text);
    if (strlen(text) != call->args[0].length ||
        (!truth && !words_contain(WORDS("0", "f", "F", "false", "FALSE", "False"), text)))
        return unconvertible(call, CEL_BOOL);
    return CEL_BOOL_OF(truth);
}

static struct cel_value string_of(const struct cel_call *call, const char *text)
{
    return cel_string_copy(call->meter, text, strlen(text));
}

static struct cel_value string_from_bool(const struct cel_call *call)
{
    return string_of(call, call->args[0].truth ? "true" : "false");
}

static struct cel_value string_from_integer(const struct cel_call *call)
{
    wide number = call->args[0].number;
    char text[24];
    snprintf(text, sizeof(text), "%s%" PRIu64, number < 0 ? "-" : "",
             (uint64_t)(number < 0 ? -number : number));
    return string_of(call, text);
}

/* Go's %g: the fewest digits that read back, with an exponent below 1e-4 and from 1e6. */
static struct cel_value string_from_double(const struct cel_call *call)
{
    double real = call->args[0].real;
    if (!isfinite(real))
        return string_of(call, isnan(real) ? "NaN" : real < 0 ? "-Inf" : "+Inf");
    char text[40];
    int decimals = -1;
    do {
        cel_spend(call->meter, CEL_BYTES_PER_COST);
        snprintf(text, sizeof(text), "%.*e", ++decimals, real);
    } while (decimals < DOUBLE_DIGITS - 1 && strtod(text, NULL) != real);
    int exponent = (int)strtol(text + strcspn(text, "e") + 1, NULL, 10);
    if (exponent >= -4 && exponent < 6)
        snprintf(text, sizeof(text), "%.*f", GREATER(decimals - exponent, 0), real);
    return string_of(call, text);
}

const struct cel_function cel_conversions[] = {
    {"int", "i", unchanged, 0},
    {"int", "u", integer_from_integer, CEL_INT},
    {"int", "d", integer_from_double, CEL_INT},
    {"int", "s", integer_from_string, CEL_INT},
    {"uint", "u", unchanged, 0},
    {"uint", "i", integer_from_integer, CEL_UINT},
    {"uint", "d", integer_from_double, CEL_UINT},
    {"uint", "s", integer_from_string, CEL_UINT},
    {"double", "d", unchanged, 0},
    {"double", "i", double_from_integer, 0},
    {"double", "u", double_from_integer, 0},
    {"double", "s", double_from_string, 0},
    {"bool", "b", unchanged, 0},
    {"bool", "s", bool_from_string, 0},
    {"string", "s", unchanged, 0},
    {"string", "b", string_from_bool, 0},
    {"string", "i", string_from_integer, 0},
    {"string", "u", string_from_integer, 0},
    {"string", "d", string_from_double, 0},
    {"dyn", "*", unchanged, 0},
    {0},
};
