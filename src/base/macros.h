#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Calls `function` on a local when it leaves scope. DEFINE_AUTO must have named the function. */
#define AUTO(function) __attribute__((cleanup(function##_at_exit), unused))
#define DEFINE_AUTO(type, function)                                                                \
    static inline void function##_at_exit(type *pointer)                                           \
    {                                                                                              \
        if (*pointer)                                                                              \
            function(*pointer);                                                                    \
    }                                                                                              \
    struct swallow_semicolon

/* For a local held by value: calls `function` with its address. */
#define SCOPED(function) __attribute__((cleanup(function), unused))

/* Yields a pointer and leaves NULL behind, so that its AUTO does nothing. */
#define MOVE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) moved_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        moved_;                                                                                    \
    })
