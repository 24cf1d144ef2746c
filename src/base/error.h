/* A fallible function returns a negative number and describes the failure in a `struct error`.
 * Callers add context on the way up; the command or daemon at the top reports it once. */
#pragma once

#include "base/macros.h"

struct error {
    char message[1024];
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline int error_result(void)
{
    return -1;
}

/* Each yields -1. They are macros so that compilers and analysers can see as much. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
/* "<text>: <strerror(errno)>" */
#define error_from_errno(...) (error_format_errno(__VA_ARGS__), error_result())
/* "<text>: <the message so far>" */
#define error_prefix(...) (error_format_prefix(__VA_ARGS__), error_result())
