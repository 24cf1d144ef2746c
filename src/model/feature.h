/* The scheduler's features, and the rights that each takes. Its watches, its advice, doctor and the
 * test of the chart's role all follow from this. */
#pragma once

#include "base/error.h"
#include "format/rbac.h"
#include "model/kind.h"

enum feature {
    FEATURE_CORE, /* which cannot be switched off */
    FEATURE_DRA,
    FEATURE_NUMA,
    FEATURE_GANGS,
    FEATURE_QUEUES,
    FEATURE_QUOTAS,
    FEATURE_STORAGE,
    FEATURE_PREEMPTION,
    FEATURE_EVENTS,
    FEATURE_COUNT
};

/* A set of them has bit 1 << feature for each. */
static inline bool features_include(unsigned features, enum feature feature)
{
    return features & 1U << feature;
}

const char *feature_name(enum feature feature);

/* From names joined by commas. */
int features_parse(const char *names, unsigned *ret, struct error *err);

/* Of a resource, or of one of its subresources. */
enum feature feature_of(const char *group, const char *resource);

struct need {
    struct right right;
    const char *only_name; /* if it is needed for that object alone */
    enum feature feature;
    enum kind kind; /* that it reads; KIND_COUNT for a write */
};

enum {
    MOST_NEEDS = 64
};

struct needs {
    struct need items[MOST_NEEDS];
    size_t count;
};

/* Every right that the scheduler uses across the cluster. Its lease and its webhook are apart. */
struct needs needs_list(void);

/* The position among those of a write, which must be there. */
size_t needs_find_write(const char *group, const char *resource, const char *verb);
