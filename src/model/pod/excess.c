#include "model/pod/excess.h"

#include "model/pod/affinity.h"

/* An array of these ends with an empty one. */
struct bound {
    const char *path;
    const char *const *keys; /* of the lists below it that count together; NULL for itself */
    size_t most;
    const char *noun;
};

static const char *const NODE_TERMS[] = {"nodeSelectorTerms", PREFERRED_TERMS, NULL};
static const char *const POD_TERMS[] = {REQUIRED_TERMS, PREFERRED_TERMS, NULL};
static const char *const REQUIREMENTS[] = {"matchExpressions", "matchFields",       "matchLabels",
                                           "matchLabelKeys",   "mismatchLabelKeys", NULL};
static const char *const VALUES[] = {"values", "namespaces", NULL};
static const char *const MONITORS[] = {"monitors", NULL};

static const struct bound AFFINITY_BOUNDS[] = {
    {"nodeSelector", NULL, 1000, "labels"},
    {"affinity.nodeAffinity", NODE_TERMS, 5000, "terms"},
    {"affinity.nodeAffinity", REQUIREMENTS, 5000, "requirements"},
    {"affinity.nodeAffinity", VALUES, 20000, "values"},
    {"affinity.podAffinity", POD_TERMS, 64, "terms"},
    {"affinity.podAffinity", REQUIREMENTS, MOST_SELECTOR_REQUIREMENTS, "requirements"},
    {"affinity.podAffinity", VALUES, 2000, "values"},
    {"affinity.podAntiAffinity", POD_TERMS, 64, "terms"},
    {"affinity.podAntiAffinity", REQUIREMENTS, MOST_SELECTOR_REQUIREMENTS, "requirements"},
    {"affinity.podAntiAffinity", VALUES, 2000, "values"},
    {"topologySpreadConstraints", NULL, 32, "constraints"},
    {"topologySpreadConstraints", REQUIREMENTS, MOST_SELECTOR_REQUIREMENTS, "requirements"},
    {"topologySpreadConstraints", VALUES, 2000, "values"},
    {0},
};

static const struct bound OTHER_BOUNDS[] = {
    {"containers", NULL, 1000, "containers"},
    {"initContainers", NULL, 1000, "containers"},
    {"tolerations", NULL, 1000, "tolerations"},
    {"volumes", NULL, 2000, "volumes"},
    {"volumes", MONITORS, 2000, "monitors"},
    {"resourceClaims", NULL, 256, "claims"},
    {0},
};

static size_t count_below(const struct tree *tree, const char *const *keys)
{
    size_t count = 0;
    TREE_FOR_EACH (child, tree)
        if (child->count > 0)
            count += child->key && words_contain(keys, child->key) ? child->count
                                                                   : count_below(child, keys);
    return count;
}

static bool check(struct decoder *decoder, const struct tree *spec, const struct bound *bound)
{
    for (; bound->path; bound++) {
        const struct tree *tree = tree_at(spec, bound->path);
        if ((bound->keys ? count_below(tree, bound->keys) : tree_count(tree)) > bound->most) {
            decode_flaw(decoder, tree, "more than %zu %s", bound->most, bound->noun);
            return false;
        }
    }
    return true;
}

bool excess_check_affinity(struct decoder *decoder, const struct tree *spec)
{
    return check(decoder, spec, AFFINITY_BOUNDS);
}

bool excess_check_others(struct decoder *decoder, const struct tree *spec)
{
    return check(decoder, spec, OTHER_BOUNDS);
}
