/* What it takes to live inside other people's programs. Every source file
 * includes this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

#define MS INT64_C(1000000)
#define SECOND (1000 * MS)

/* Writes a line to stderr, the first time that it is reached. */
#define WARN_ONCE(...)                                                                             \
    do {                                                                                           \
        static _Atomic bool said;                                                                  \
        if (!said) {                                                                               \
            said = true;                                                                           \
            guest_warn(__VA_ARGS__);                                                               \
        }                                                                                          \
    } while (0)

__attribute__((format(printf, 1, 2))) void guest_warn(const char *format, ...);

int64_t guest_now_ns(void);
void guest_sleep_until(int64_t time_ns);

/* Sizes saturate, so that an absurd request is refused and does not wrap around
 * to a small one. */
static inline uint64_t size_add(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t size_multiply(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

static inline uint64_t size_subtract(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}
