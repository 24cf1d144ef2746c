#include "model/quantity.h"

#include <ctype.h>

#include "base/text.h"

#define LARGEST_MILLI ((wide)INT64_MAX * 1000)

/* digits * 10^tens * 2^twos, and a little more if `inexact`. */
struct number {
    wide digits;
    int64_t tens;
    int twos;
    bool inexact;
};

/* Keeps 19 or 20 digits: enough for any 64-bit value, with room left for a factor of 2^60. */
static const char *read_digits(const char *text, struct number *number)
{
    bool any = false, in_fraction = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        any = true;
        if (number->digits <= INT64_MAX) {
            number->digits = number->digits * 10 + (*text - '0');
            number->tens -= in_fraction;
        } else {
            number->tens += !in_fraction;
            number->inexact |= *text != '0';
        }
    }
    return any ? text : NULL;
}

static bool read_suffix(const char *suffix, struct number *number)
{
    static const struct {
        const char *text;
        int tens, twos;
    } suffixes[] = {
        {"", 0, 0},    {"m", -3, 0},  {"Mi", 0, 20}, {"Gi", 0, 30}, {"Ki", 0, 10}, {"Ti", 0, 40},
        {"Pi", 0, 50}, {"Ei", 0, 60}, {"k", 3, 0},   {"M", 6, 0},   {"G", 9, 0},   {"T", 12, 0},
        {"P", 15, 0},  {"E", 18, 0},  {"u", -6, 0},  {"n", -9, 0},
    };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strcmp(suffix, suffixes[i].text) == 0) {
            number->tens += suffixes[i].tens;
            number->twos = suffixes[i].twos;
            return true;
        }
    }

    int64_t exponent;
    if (tolower((unsigned char)*suffix) != 'e' || !text_to_int(suffix + 1, &exponent) ||
        exponent < INT32_MIN || exponent > INT32_MAX)
        return false;
    number->tens += exponent;
    return true;
}

bool quantity_parse(const char *text, wide *ret_milli)
{
    bool negative = *text == '-';
    struct number number = {.tens = 3};
    const char *suffix = read_digits(text + (negative || *text == '+'), &number);
    if (!suffix || !read_suffix(suffix, &number))
        return false;

    wide milli = number.digits << number.twos;
    for (; number.tens > 0 && milli > 0 && milli < LARGEST_MILLI; number.tens--)
        milli *= 10;
    for (; number.tens < 0 && milli > 0; number.tens++) {
        number.inexact |= milli % 10 != 0;
        milli /= 10;
    }
    milli = LESSER(milli + number.inexact, LARGEST_MILLI);
    *ret_milli = negative ? -milli : milli;
    return true;
}

int64_t quantity_units(wide milli)
{
    return wide_clamp((milli + 999) / 1000);
}
