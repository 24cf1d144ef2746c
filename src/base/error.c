#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The arguments and the cause may point into `err`. */
__attribute__((format(printf, 3, 0))) static void describe(struct error *err, const char *cause,
                                                           const char *format, va_list arguments)
{
    assert(err);

    struct error next;
    size_t length = (size_t)vsnprintf(next.message, sizeof(next.message), format, arguments);
    if (cause && length + sizeof(": ") < sizeof(next.message)) {
        int room = (int)(sizeof(next.message) - length - sizeof(": "));
        snprintf(next.message + length, sizeof(next.message) - length, ": %.*s", room, cause);
    }
    *err = next;
}

void error_format(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(err, NULL, format, arguments);
    va_end(arguments);
}

void error_format_errno(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(err, strerror(errno), format, arguments);
    va_end(arguments);
}

void error_format_prefix(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(err, err->message, format, arguments);
    va_end(arguments);
}
