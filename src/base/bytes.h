/* Sixteen bytes at a time, for the few loops that every byte of a large input goes through. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Comparing one with a character gives another, whose bytes are all ones where that holds. */
typedef signed char bytes16 __attribute__((vector_size(16)));

static inline bytes16 bytes16_load(const char *from)
{
    bytes16 bytes;
    memcpy(&bytes, from, sizeof(bytes));
    return bytes;
}

/* Of a comparison: bit N is set if it held for byte N. */
static inline uint64_t bytes16_bits(bytes16 truths)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)truths);
#else
    uint64_t bits = 0;
    for (int i = 0; i < 16; i++)
        bits |= (uint64_t)(truths[i] & 1) << i;
    return bits;
#endif
}
