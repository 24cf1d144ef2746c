#include "base/xxh64.h"

#define PRIME_1 UINT64_C(0x9E3779B185EBCA87)
#define PRIME_2 UINT64_C(0xC2B2AE3D27D4EB4F)
#define PRIME_3 UINT64_C(0x165667B19E3779F9)
#define PRIME_4 UINT64_C(0x85EBCA77C2B2AE63)
#define PRIME_5 UINT64_C(0x27D4EB2F165667C5)

enum {
    STRIPE_BYTES = 32
};

struct input {
    const uint8_t *next;
    size_t left;
};

/* Little-endian. */
static uint64_t take(struct input *input, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value |= (uint64_t)input->next[i] << (8 * i);
    input->next += bytes;
    input->left -= bytes;
    return value;
}

static uint64_t rotate(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

static uint64_t mix(uint64_t sum, uint64_t lane)
{
    return rotate(sum + lane * PRIME_2, 31) * PRIME_1;
}

static uint64_t take_stripes(struct input *input, uint64_t seed)
{
    uint64_t sums[] = {seed + PRIME_1 + PRIME_2, seed + PRIME_2, seed, seed - PRIME_1};
    while (input->left >= STRIPE_BYTES)
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            sums[i] = mix(sums[i], take(input, 8));

    uint64_t hash =
        rotate(sums[0], 1) + rotate(sums[1], 7) + rotate(sums[2], 12) + rotate(sums[3], 18);
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        hash = (hash ^ mix(0, sums[i])) * PRIME_1 + PRIME_4;
    return hash;
}

uint64_t xxh64(const void *bytes, size_t length, uint64_t seed)
{
    struct input input = {bytes, length};
    uint64_t hash = length + (length >= STRIPE_BYTES ? take_stripes(&input, seed) : seed + PRIME_5);
    while (input.left >= 8)
        hash = rotate(hash ^ mix(0, take(&input, 8)), 27) * PRIME_1 + PRIME_4;
    if (input.left >= 4)
        hash = rotate(hash ^ take(&input, 4) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    while (input.left > 0)
        hash = rotate(hash ^ take(&input, 1) * PRIME_5, 11) * PRIME_1;

    hash = (hash ^ hash >> 33) * PRIME_2;
    hash = (hash ^ hash >> 29) * PRIME_3;
    return hash ^ hash >> 32;
}
