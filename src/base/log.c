#include "base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "base/timestamp.h"

static enum log_level log_threshold = LOG_LEVEL_INFO;
static enum log_format log_style = LOG_FORMAT_TEXT;

void log_configure(enum log_level threshold, enum log_format format)
{
    log_threshold = threshold;
    log_style = format;
}

const char *log_format_int(char digits[static 24], int64_t value)
{
    snprintf(digits, 24, "%" PRId64, value);
    return digits;
}

static bool needs_quotes(const char *value)
{
    for (const char *c = value; *c; c++)
        if (*c <= ' ' || *c > '~' || strchr("\"=\\", *c))
            return true;
    return *value == '\0';
}

static void put_pair(struct buffer *line, const char *key, const char *value)
{
    if (log_style == LOG_FORMAT_JSON)
        buffer_printf(line, "%c\"%s\":", line->length ? ',' : '{', key);
    else
        buffer_printf(line, "%s%s=", line->length ? " " : "", key);

    if (log_style == LOG_FORMAT_JSON || needs_quotes(value))
        text_put_quoted(line, value);
    else
        buffer_puts(line, value);
}

void log_write(enum log_level level, const char *message, ...)
{
    static const char *const level_names[] = {"debug", "info", "warn", "error"};
    if (level < log_threshold)
        return;

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);

    SCOPED(buffer_free) struct buffer line = {0};
    put_pair(&line, "time", timestamp_micro(now.tv_sec * 1000 + now.tv_nsec / 1000000).text);
    put_pair(&line, "level", level_names[level]);
    put_pair(&line, "msg", message);

    va_list pairs;
    va_start(pairs, message);
    for (const char *key; (key = va_arg(pairs, const char *));) {
        const char *value = va_arg(pairs, const char *);
        if (value)
            put_pair(&line, key, value);
    }
    va_end(pairs);

    buffer_puts(&line, log_style == LOG_FORMAT_JSON ? "}\n" : "\n");
    fwrite(line.bytes, 1, line.length, stderr);
}
