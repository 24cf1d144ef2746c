/* Tells at a glance that none of a node's pods can match, which is so of most nodes for most
 * questions. It is a Bloom filter of their label values, owners and affinity terms. */
#pragma once

#include "model/pod/pod.h"

/* Zeroed, it is empty. */
struct sieve {
    uint64_t words[16];
    size_t pods; /* that were ever added */
};

void sieve_add(struct sieve *sieve, const struct pod *pod);

/* These may be wrong only when they say yes. */
bool sieve_may_hold(const struct sieve *sieve, symbol name);
bool sieve_may_match(const struct sieve *sieve, const struct selector *selector);
