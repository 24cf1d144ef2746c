/* Structured logs on standard error, one line per record. For the daemons and their I/O layers.
 *
 *     log_info("bound", "pod", key, "node", name, "gpus", LOG_INT(count));
 *
 * The message is a constant; whatever varies goes in the key and value pairs after it. A pair
 * whose value is NULL is left out. */
#pragma once

#include "base/macros.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_OFF
};
enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON
};

void log_configure(enum log_level threshold, enum log_format format);
void log_write(enum log_level level, const char *message, ...) __attribute__((sentinel));

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__, NULL)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__, NULL)
#define log_warn(...) log_write(LOG_LEVEL_WARN, __VA_ARGS__, NULL)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__, NULL)

const char *log_format_int(char digits[static 24], int64_t value);
#define LOG_INT(value) log_format_int((char[24]){0}, (int64_t)(value))
