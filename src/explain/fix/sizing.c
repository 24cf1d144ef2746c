/* Remedies that change what a pod asks for. */
#include <inttypes.h>

#include "explain/fix/attempt.h"
#include "explain/fix/patch.h"
#include "explain/makers.h"

/* One place in the pod where an amount is stated. */
struct statement {
    const char *list, *container; /* NULL for the pod's own resources */
    const char *text;
    wide milli;
};

static struct statement read_statement(const struct tree *holder, const char *resource)
{
    const struct tree *value = tree_get(tree_at(holder, "resources.requests"), resource);
    value = value ? value : tree_get(tree_at(holder, "resources.limits"), resource);
    struct statement statement = {.text = value ? value->text : NULL};
    if (statement.text && !quantity_parse(statement.text, &statement.milli))
        statement.text = NULL;
    return statement;
}

/* Passes over containers that a webhook added, since the template does not have them. */
static struct statement find_largest(const struct attempt *attempt, const char *resource)
{
    const struct tree *spec = tree_get(attempt->tree, "spec");
    struct statement largest = read_statement(spec, resource);
    bool is_pod_level = largest.text;
    for (const char *const *list = WORDS("containers", "initContainers"); *list; list++) {
        const struct tree *written = tree_get(tree_get(attempt->template, "spec"), *list);
        TREE_FOR_EACH (container, is_pod_level ? NULL : tree_get(spec, *list)) {
            const char *name = tree_text_at(container, "name");
            struct statement each = read_statement(container, resource);
            if (name && each.milli > largest.milli && tree_find(written, "name", name))
                largest = (struct statement){*list, name, each.text, each.milli};
        }
    }
    return largest;
}

/* A NULL amount deletes. An extended resource's request must equal its limit. */
static void restate(struct attempt *attempt, struct statement place, const char *resource,
                    const char *amount)
{
    struct arena *arena = &attempt->inquiry->arena;
    struct tree *holder = place.list
                              ? patch_item(arena, attempt->patch, place.list, place.container)
                              : tree_ensure_at(arena, attempt->patch, "spec");
    bool is_exact = resource_is_extended(resource) || text_starts_with(resource, "hugepages-");
    const char *const *paths = WORDS("resources.limits", "resources.requests");
    for (paths += !is_exact; *paths; paths++) {
        struct tree *amounts = tree_ensure_at(arena, holder, *paths);
        if (amount)
            tree_set_text(arena, amounts, resource, amount);
        else
            patch_delete(arena, amounts, resource);
    }
}

static const char *share_name(struct attempt *attempt, enum vendor vendor, const char *suffix)
{
    return inquiry_text(attempt->inquiry, "%s%s", VENDORS[vendor].prefix, suffix);
}

bool remedy_units(struct attempt *attempt)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const char *name = share_name(attempt, vendor, "gpumem");
        struct statement place = find_largest(attempt, name);
        int64_t mib = quantity_units(place.milli) >> 20;
        if (mib == 0)
            continue;
        restate(attempt, place, name, inquiry_text(attempt->inquiry, "%" PRId64, mib));
        return attempt_note(attempt, 1, "write %s as %" PRId64 ", not %s: it counts MiB", name, mib,
                            place.text);
    }
    return false;
}

/* To a figure that a person would write. */
static int64_t round_down(const char *resource, int64_t amount)
{
    bool is_cpu = text_equal(resource, "cpu");
    int64_t coarse = is_cpu ? 1000 : 1 << 30, fine = is_cpu ? 100 : 1 << 20;
    if (resource_is_extended(resource) || amount < fine)
        return amount;
    return amount - amount % (amount >= 4 * coarse ? coarse : fine);
}

static bool lower(struct attempt *attempt, const char *resource, int64_t by)
{
    struct statement place = find_largest(attempt, resource);
    int64_t from =
        text_equal(resource, "cpu") ? wide_clamp(place.milli) : quantity_units(place.milli);
    if (by <= 0 || from <= by)
        return false;

    int64_t to = round_down(resource, from - by);
    const char *amount = inquiry_amount(attempt->inquiry, resource, to);
    restate(attempt, place, resource, amount);
    const struct tree *spec = tree_get(attempt->tree, "spec");
    bool is_one_of_several =
        place.container &&
        tree_count(tree_get(spec, "containers")) + tree_count(tree_get(spec, "initContainers")) > 1;
    return attempt_note(attempt, 75 - (int)((wide)50 * to / from), "lower %s%s%s from %s to %s",
                        resource, is_one_of_several ? " of the container " : "",
                        is_one_of_several ? place.container : "", place.text, amount);
}

/* The node's device that is most like the one asked for: the same maker's, and the largest. */
static const char *find_substitute(const struct host *host, const char *resource)
{
    const struct resources *has = &host->node->allocatable;
    const char *best = NULL;
    for (size_t i = 0; i < resources_count(has); i++) {
        const char *name = resources_name(has, i);
        if (!resource_is_extended(name) || host_free_amount(host, name) == 0)
            continue;
        if (text_nearest(resource, &name, 1))
            return name;
        if (resource_is_accelerator(resource) && resource_is_accelerator(name) &&
            (!best || strverscmp(name, best) > 0))
            best = name;
    }
    return best;
}

static bool substitute(struct attempt *attempt, const char *resource)
{
    const char *other = find_substitute(attempt->host, resource);
    struct statement place = find_largest(attempt, resource);
    if (!other || !place.text)
        return false;
    restate(attempt, place, resource, NULL);
    restate(attempt, place, other, place.text);
    bool same_maker =
        maker_of_resource(other) == maker_of_resource(resource) || !maker_of_resource(resource);
    return attempt_note(attempt, same_maker ? 25 : 80, "ask for %s in place of %s%s", other,
                        resource, same_maker ? "" : ", with an image built for it");
}

bool remedy_amount(struct attempt *attempt, const struct refusal *refusal)
{
    if (refusal->total == 0)
        return substitute(attempt, refusal->subject);
    return refusal->free > 0 && lower(attempt, refusal->subject, refusal->asked - refusal->free);
}

static bool cap_share(struct attempt *attempt, const struct gpu_ask *ask, const char *suffix,
                      const struct refusal *refusal)
{
    const char *name = share_name(attempt, ask->vendor, suffix);
    struct statement place = {"containers", .container = symbol_text(ask->container)};
    if (!tree_find(tree_at(attempt->template, "spec.containers"), "name", place.container))
        return false;
    restate(attempt, place, name, inquiry_text(attempt->inquiry, "%" PRId64, refusal->free));
    return attempt_note(attempt, 75 - (int)(50 * refusal->free / refusal->asked),
                        "lower %s from %" PRId64 " to %" PRId64, name, refusal->asked,
                        refusal->free);
}

bool remedy_share(struct attempt *attempt, const struct refusal *refusal)
{
    FOR_EACH (ask, attempt->pod->shape->gpus.asks) {
        if (!symbol_is(ask->container, refusal->subject) || refusal->free <= 0 ||
            refusal->free >= refusal->asked)
            continue;
        if (refusal->reason == REASON_CARD_COUNT)
            return lower(attempt, VENDORS[ask->vendor].count, refusal->asked - refusal->free);
        return cap_share(attempt, ask,
                         refusal->reason == REASON_CARD_MEMORY ? "gpumem" : "gpucores", refusal);
    }
    return false;
}

/* Divides what is left among the cards of a pod that has one container to change. */
bool remedy_fit_quota(struct attempt *attempt, const struct refusal *refusal)
{
    const struct gpu_request *request = &attempt->pod->shape->gpus;
    if (request->asks.count != 1)
        return false;
    const struct gpu_ask *ask = request->asks.items;
    struct refusal each = {.asked = refusal->asked / ask->count,
                           .free = refusal->free / ask->count};
    return each.free > 0 && each.free < each.asked &&
           cap_share(attempt, ask, strrchr(refusal->subject, '/') + 1, &each);
}

bool remedy_whole_cards(struct attempt *attempt)
{
    FOR_EACH (ask, attempt->pod->shape->gpus.asks) {
        for (const char *const *suffix = WORDS("gpumem", "gpumem-percentage", "gpucores"); *suffix;
             suffix++) {
            const char *name = share_name(attempt, ask->vendor, *suffix);
            struct statement place = find_largest(attempt, name);
            if (place.text)
                restate(attempt, place, name, NULL);
            if (place.text && ask->count_implied)
                restate(attempt, place, VENDORS[ask->vendor].count, "1");
        }
    }
    return attempt_note(attempt, 30, "ask for whole cards, not shares");
}

bool remedy_card_choice(struct attempt *attempt)
{
    struct arena *arena = &attempt->inquiry->arena;
    TREE_FOR_EACH (annotation, tree_at(attempt->tree, "metadata.annotations")) {
        enum vendor vendor;
        const char *suffix = vendor_suffix(annotation->key, &vendor);
        if (!text_mentions_any(suffix, WORDS("use-gpu", "vgpu-mode", "numa-bind")))
            continue;
        patch_delete(arena, tree_ensure_at(arena, attempt->patch, "metadata.annotations"),
                     annotation->key);
        return attempt_note(attempt, 30, "drop the annotation %s", annotation->key);
    }
    return false;
}
