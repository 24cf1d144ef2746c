#include "format/yaml_scalar.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

static const char DIGITS[] = "0123456789";

static bool is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (**words == *text && strcmp(*words, text) == 0)
            return true;
    return false;
}

static const char *integer_text(struct arena *arena, const char *sign, const char *digits)
{
    int base = 0;
    if (digits[0] == '0' && (digits[1] == 'o' || digits[1] == 'b')) {
        base = digits[1] == 'o' ? 8 : 2;
        digits += 2;
    }
    if (!isdigit((unsigned char)*digits))
        return NULL;

    char *end;
    errno = 0;
    unsigned long long value = strtoull(digits, &end, base);
    return errno == 0 && *end == '\0' ? arena_printf(arena, "%s%llu", sign, value) : NULL;
}

static const char *decimal_text(struct arena *arena, const char *sign, const char *whole)
{
    int whole_length = (int)strspn(whole, DIGITS);
    const char *fraction = whole + whole_length + (whole[whole_length] == '.');
    int fraction_length = (int)strspn(fraction, DIGITS);
    const char *exponent = fraction + fraction_length;
    if (whole_length + fraction_length == 0)
        return NULL;

    if (*exponent) {
        const char *power = exponent + 1 + (exponent[1] == '+' || exponent[1] == '-');
        if (tolower((unsigned char)*exponent) != 'e' || !*power || power[strspn(power, DIGITS)])
            return NULL;
    }
    for (; whole_length > 0 && *whole == '0'; whole_length--)
        whole++;
    return arena_printf(arena, "%s%s%.*s%s%.*s%s", sign, whole_length ? "" : "0", whole_length,
                        whole, fraction_length ? "." : "", fraction_length, fraction, exponent);
}

/* The number in JSON's form, or NULL if the text is none. */
static const char *number_text(struct arena *arena, const char *text)
{
    const char *sign = *text == '-' ? "-" : "";
    text += *text == '-' || *text == '+';
    if (!isdigit((unsigned char)*text) && *text != '.')
        return NULL;

    char *digits = arena_strdup(arena, text), *end = digits;
    for (; *text; text++)
        if (*text != '_')
            *end++ = *text;
    *end = '\0';

    const char *integer = integer_text(arena, sign, digits);
    return integer ? integer : decimal_text(arena, sign, digits);
}

void yaml_scalar_resolve(struct arena *arena, struct tree *scalar)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const truths[] = {"true", "True", "TRUE", "yes", "Yes", "YES",
                                         "on",   "On",   "ON",   "y",   "Y",   NULL};
    static const char *const falsehoods[] = {"false", "False", "FALSE", "no", "No", "NO",
                                             "off",   "Off",   "OFF",   "n",  "N",  NULL};

    const char *number = number_text(arena, scalar->text);
    if (number) {
        scalar->type = TREE_NUMBER;
        scalar->respelled = !text_equal(scalar->text, number);
        scalar->text = number;
    } else if (is_one_of(scalar->text, nulls)) {
        scalar->type = TREE_NULL;
        scalar->text = NULL;
    } else if (is_one_of(scalar->text, truths) || is_one_of(scalar->text, falsehoods)) {
        scalar->type = TREE_BOOL;
        scalar->truth = is_one_of(scalar->text, truths);
    }
}
