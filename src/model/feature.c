#include "model/feature.h"

#include "base/text.h"

#include <string.h>

/* clang-format off */
static const char *const NAMES[FEATURE_COUNT] = {
    "core", "dra", "numa", "podgroups", "queues", "quotas", "storage", "preemption", "events"};

/* What is not here is the core's. With no resource, a row is about its whole group. */
static const struct {
    const char *group, *resource;
    enum feature feature;
} OWNERS[] = {
    {"resource.k8s.io", NULL, FEATURE_DRA},
    {"topology.node.k8s.io", NULL, FEATURE_NUMA},
    {"scheduling.volcano.sh", NULL, FEATURE_GANGS},
    {"scheduling.x-k8s.io", NULL, FEATURE_GANGS},
    {"", "configmaps", FEATURE_QUEUES},
    {"", "resourcequotas", FEATURE_QUOTAS},
    {"storage.k8s.io", NULL, FEATURE_STORAGE},
    {"", "persistentvolumeclaims", FEATURE_STORAGE},
    {"", "persistentvolumes", FEATURE_STORAGE},
    {"policy", NULL, FEATURE_PREEMPTION},
    {"events.k8s.io", NULL, FEATURE_EVENTS},
};

static const struct right WRITES[] = {
    {"", "pods/binding", "create"},
    {"", "pods/status", "patch"},
    {"", "pods", "delete"},
    {"events.k8s.io", "events", "create"},
    {"", "persistentvolumeclaims", "patch"},
    {"", "persistentvolumes", "patch"},
    {"resource.k8s.io", "resourceclaims", "patch"},
    {"resource.k8s.io", "resourceclaims/status", "patch"},
    {"resource.k8s.io", "resourceclaims/binding", "patch"}, /* which 1.36 asks for with the status */
    {"resource.k8s.io", "resourceclaims", "get"}, /* these are for a claim that cannot be patched */
    {"resource.k8s.io", "resourceclaims", "update"},
    {"resource.k8s.io", "resourceclaims/status", "update"},
    {"resource.k8s.io", "resourceclaims/binding", "update"},
    {"scheduling.volcano.sh", "podgroups", "patch"},
    {"scheduling.volcano.sh", "podgroups/status", "patch"},
    {"scheduling.x-k8s.io", "podgroups", "patch"},
    {"scheduling.x-k8s.io", "podgroups/status", "patch"},
};
/* clang-format on */

_Static_assert(COUNT_OF(WRITES) + KIND_TYPED_COUNT <= MOST_NEEDS, "there is room for every need");

const char *feature_name(enum feature feature)
{
    return NAMES[feature];
}

int features_parse(const char *names, unsigned *ret, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct texts given = text_split(&arena, names, ',');
    struct text_list optional = {(const char **)NAMES + 1, .count = FEATURE_COUNT - 1};

    unsigned features = 0;
    FOR_EACH (name, given) {
        enum feature feature = FEATURE_CORE + 1;
        while (feature < FEATURE_COUNT && strcmp(*name, NAMES[feature]) != 0)
            feature++;
        if (feature == FEATURE_COUNT)
            return error_set(err, "there is no feature \"%.80s\"; there are %s", *name,
                             text_list_join(&arena, &optional, FEATURE_COUNT));
        features |= 1U << feature;
    }
    *ret = features;
    return 0;
}

enum feature feature_of(const char *group, const char *resource)
{
    for (size_t i = 0; i < COUNT_OF(OWNERS); i++)
        if (text_equal(OWNERS[i].group, group) &&
            (!OWNERS[i].resource || text_equal(OWNERS[i].resource, resource)))
            return OWNERS[i].feature;
    return FEATURE_CORE;
}

static void add_need(struct needs *needs, struct right right, enum kind kind)
{
    needs->items[needs->count++] =
        (struct need){right, kind < KIND_COUNT ? KINDS[kind].only_name : NULL,
                      feature_of(right.group, right.resource), kind};
}

struct needs needs_list(void)
{
    struct needs needs = {0};
    for (size_t i = 0; i < COUNT_OF(WRITES); i++)
        add_need(&needs, WRITES[i], KIND_COUNT);
    for (enum kind kind = 0; kind < KIND_TYPED_COUNT; kind++)
        if (KINDS[kind].need <= NEEDED_BY_SOME)
            add_need(&needs, (struct right){KINDS[kind].group, KINDS[kind].resource, "list,watch"},
                     kind);
    return needs;
}

size_t needs_find_write(const char *group, const char *resource, const char *verb)
{
    for (size_t i = 0; i < COUNT_OF(WRITES); i++)
        if (text_equal(WRITES[i].group, group) && text_equal(WRITES[i].resource, resource) &&
            text_equal(WRITES[i].verbs, verb))
            return i;
    abort(); /* the chart's role would lack it too */
}
