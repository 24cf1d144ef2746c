/* RFC 3339 times, as milliseconds since 1970. Nothing here reads a clock. */
#pragma once

#include "base/macros.h"

struct timestamp_text {
    char text[40];
};

/* Also takes a space for the "T", as YAML libraries write it. */
bool timestamp_parse(const char *text, int64_t *ret_ms);

/* Kubernetes' Time: 2026-01-02T03:04:05Z */
struct timestamp_text timestamp_seconds(int64_t time_ms);

/* Kubernetes' MicroTime: 2026-01-02T03:04:05.678000Z */
struct timestamp_text timestamp_micro(int64_t time_ms);
