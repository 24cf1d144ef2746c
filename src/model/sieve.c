#include "model/sieve.h"

struct spot {
    size_t word;
    uint64_t bits;
};

static struct spot spot_of(symbol name)
{
    uint64_t hash = (uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15);
    return (struct spot){hash >> 60, UINT64_C(1) << (hash >> 54 & 63) | UINT64_C(1)
                                                                            << (hash >> 48 & 63)};
}

static void add(struct sieve *sieve, symbol name)
{
    struct spot spot = spot_of(name);
    sieve->words[spot.word] |= spot.bits;
}

void sieve_add(struct sieve *sieve, const struct pod *pod)
{
    add(sieve, pod->owner_name);
    FOR_EACH (label, pod->meta.labels)
        add(sieve, label->value);
    FOR_EACH (term, pod->shape->affinity.terms)
        add(sieve, term->identity);
    sieve->pods++;
}

bool sieve_may_hold(const struct sieve *sieve, symbol name)
{
    struct spot spot = spot_of(name);
    return (sieve->words[spot.word] & spot.bits) == spot.bits;
}

bool sieve_may_match(const struct sieve *sieve, const struct selector *selector)
{
    FOR_EACH (requirement, selector->requirements) {
        bool may_hold = requirement->test != TEST_IN;
        FOR_EACH (value, requirement->values)
            may_hold = may_hold || sieve_may_hold(sieve, *value);
        if (!may_hold)
            return false;
    }
    return true;
}
