#include "format/cell.h"

#include <ctype.h>

#include "base/text.h"
#include "base/timestamp.h"

#define MOST_UNITS 1e11

enum {
    LONGEST_TEXT = 64
};

/* Moves past a number that is not negative. */
static bool read_number(const char **text, char mark, double *ret)
{
    char copy[LONGEST_TEXT], *end;
    size_t length = strspn(*text, (char[]){'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', '.',
                                           'e', 'E', '+', '-', mark, '\0'});
    if (length >= sizeof(copy))
        return false;
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)((*text)[i] == mark ? '.' : (*text)[i]);
    copy[length] = '\0';

    *ret = strtod(copy, &end);
    *text += end - copy;
    return end > copy && *ret >= 0;
}

static bool round_to_milli(double units, int64_t *ret)
{
    if (units > MOST_UNITS)
        return false;
    *ret = GREATER((int64_t)(units * 2000 + 1) / 2, units > 0);
    return true;
}

bool cell_to_milli(const char *text, char mark, int64_t *ret)
{
    double units;
    return read_number(&text, mark, &units) && !*text && round_to_milli(units, ret);
}

/* Moves past up to `most` digits, and then past one of `followers` if those are given. */
static bool read_digits(const char **text, size_t most, const char *followers, int *ret)
{
    size_t count = strspn(*text, "0123456789");
    if (count == 0 || count > most ||
        (followers && (!(*text)[count] || !strchr(followers, (*text)[count]))))
        return false;
    *ret = (int)strtol(*text, NULL, 10);
    *text += count + (followers != NULL);
    return true;
}

static bool parse_clock(const char *text, char mark, int64_t *ret_ms)
{
    int days = 0, hours, minutes;
    double seconds;
    read_digits(&text, 5, "-", &days);
    return read_digits(&text, 6, ":", &hours) && read_digits(&text, 2, ":", &minutes) &&
           read_number(&text, mark, &seconds) && !*text && minutes < 60 && seconds < 60 &&
           round_to_milli(((days * 24.0 + hours) * 60 + minutes) * 60 + seconds, ret_ms);
}

static bool parse_units(const char *text, char mark, int64_t *ret_ms)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}};

    double seconds = 0, number;
    do {
        if (!read_number(&text, mark, &number))
            return false;
        text += strspn(text, " ");
        size_t unit = 0;
        while (unit < COUNT_OF(units) && !text_starts_with(text, units[unit].suffix))
            unit++;
        if (unit == COUNT_OF(units))
            return false;
        seconds += number * units[unit].seconds;
        text += strlen(units[unit].suffix);
        text += strspn(text, " ");
    } while (*text);
    return round_to_milli(seconds, ret_ms);
}

bool cell_to_duration(const char *text, char mark, int64_t *ret_ms)
{
    return cell_to_milli(text, mark, ret_ms) || parse_clock(text, mark, ret_ms) ||
           parse_units(text, mark, ret_ms);
}

/* Appends the zone as RFC 3339 has it. */
static void put_zone(struct buffer *out, const char *zone)
{
    zone += strspn(zone, " ");
    size_t digits = *zone == '+' || *zone == '-' ? strspn(zone + 1, "0123456789") : 0;
    if (!*zone || words_contain(WORDS("UTC", "GMT"), zone))
        buffer_putc(out, 'Z');
    else if ((digits == 2 || digits == 4) && !zone[digits + 1])
        buffer_printf(out, "%.3s:%s", zone, text_or(zone + 3, "00"));
    else
        buffer_puts(out, zone);
}

bool cell_to_date(const char *text, int64_t *ret_ms)
{
    int year, month, day, hour = 0, minute = 0, second = 0;
    if (!read_digits(&text, 4, "-/.", &year) || year < 1000 ||
        !read_digits(&text, 2, "-/.", &month) || !read_digits(&text, 2, NULL, &day))
        return false;
    if (*text && (!strchr("Tt ", *text++) || !read_digits(&text, 2, ":", &hour) ||
                  !read_digits(&text, 2, NULL, &minute)))
        return false;
    if (*text == ':' && (text++, !read_digits(&text, 2, NULL, &second)))
        return false;

    SCOPED(buffer_free) struct buffer spelt = {0};
    buffer_printf(&spelt, "%04d-%02d-%02dT%02d:%02d:%02d", year, month, day, hour, minute, second);
    while (*text == '.' || isdigit((unsigned char)*text))
        buffer_putc(&spelt, *text++);
    put_zone(&spelt, text);
    return timestamp_parse(spelt.bytes, ret_ms);
}
