#include "base/timestamp.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads `digits` digits within a range, then one of `followers` if that is given. */
static inline bool read_field(const char **text, int digits, int low, int high,
                              const char *followers, int *ret)
{
    int value = 0;
    for (int i = 0; i < digits; i++, (*text)++) {
        if (!is_digit(**text))
            return false;
        value = value * 10 + (**text - '0');
    }
    if (followers) {
        if (**text != *followers && (!**text || !strchr(followers, **text)))
            return false;
        (*text)++;
    }
    *ret = value;
    return value >= low && value <= high;
}

static bool read_zone(const char *text, int *ret_offset_minutes)
{
    *ret_offset_minutes = 0;
    if (*text == 'Z' || *text == 'z')
        return text[1] == '\0';
    if (*text != '+' && *text != '-')
        return false;

    int sign = *text++ == '-' ? -1 : 1, hours, minutes;
    if (!read_field(&text, 2, 0, 23, ":", &hours) || !read_field(&text, 2, 0, 59, NULL, &minutes))
        return false;
    *ret_offset_minutes = sign * (hours * 60 + minutes);
    return *text == '\0';
}

/* Several times as fast as timegm. Years are counted from March, so that a leap day comes last,
 * and from -400, so that none is negative. */
static int64_t days_since_1970(int year, int month, int day)
{
    enum {
        DAYS_BEFORE_1970 = 865565
    };
    int years = year + 400 - (month < 3), months = (month + 9) % 12;
    int leap_days = years / 4 - years / 100 + years / 400;
    return years * 365 + leap_days + (months * 153 + 2) / 5 + day - 1 - DAYS_BEFORE_1970;
}

bool timestamp_parse(const char *text, int64_t *ret_ms)
{
    struct tm time = {0};
    if (!read_field(&text, 4, 0, 9999, "-", &time.tm_year) ||
        !read_field(&text, 2, 1, 12, "-", &time.tm_mon) ||
        !read_field(&text, 2, 1, 31, "Tt ", &time.tm_mday) ||
        !read_field(&text, 2, 0, 23, ":", &time.tm_hour) ||
        !read_field(&text, 2, 0, 59, ":", &time.tm_min) ||
        !read_field(&text, 2, 0, 60, NULL, &time.tm_sec))
        return false;

    int milliseconds = 0, offset_minutes;
    if (*text == '.')
        for (int weight = 100; is_digit(*++text); weight /= 10)
            milliseconds += (*text - '0') * weight;
    if (!read_zone(text, &offset_minutes))
        return false;

    int64_t hours = days_since_1970(time.tm_year, time.tm_mon, time.tm_mday) * 24 + time.tm_hour;
    int64_t minutes = hours * 60 + time.tm_min - offset_minutes;
    *ret_ms = (minutes * 60 + time.tm_sec) * 1000 + milliseconds;
    return true;
}

static struct timestamp_text format(int64_t time_ms, bool fraction)
{
    struct timestamp_text out;
    struct tm time;
    gmtime_r(&(time_t){time_ms / 1000}, &time);
    size_t length = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%SZ", &time);
    if (fraction)
        snprintf(out.text + length - 1, sizeof(out.text) - length, ".%03d000Z",
                 (int)(time_ms % 1000));
    return out;
}

struct timestamp_text timestamp_seconds(int64_t time_ms)
{
    return format(time_ms, false);
}

struct timestamp_text timestamp_micro(int64_t time_ms)
{
    return format(time_ms, true);
}
