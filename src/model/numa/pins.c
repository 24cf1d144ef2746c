#include "model/numa/pins.h"

#include "model/numa/topology.h"
#include "model/pod/demand.h"

int64_t pinned_amount(const char *resource, wide milli)
{
    int64_t amount = text_equal(resource, "cpu") ? wide_clamp(milli) : quantity_units(milli);
    return LESSER(amount, MAX_ZONE_AMOUNT);
}

bool resource_is_memory(const char *name)
{
    return text_equal(name, "memory") || text_starts_with(name, "hugepages-");
}

static bool asks_its_limit(struct decoder *decoder, const struct tree *container, const char *name)
{
    const struct tree *requests = tree_at(container, "resources.requests");
    wide limit = decode_quantity(decoder, tree_at(container, "resources.limits"), name);
    return limit > 0 &&
           (!tree_get(requests, name) || decode_quantity(decoder, requests, name) == limit);
}

/* The CPU and memory managers pass over a pod that has resources of its own. */
static bool pins_cpu_and_memory(struct decoder *decoder, const struct tree *spec)
{
    if (tree_count(tree_at(spec, "resources.requests")) > 0 ||
        tree_count(tree_at(spec, "resources.limits")) > 0)
        return false;
    for (const char *const *list = WORDS("initContainers", "containers"); *list; list++)
        TREE_FOR_EACH (container, tree_get(spec, *list))
            if (!asks_its_limit(decoder, container, "cpu") ||
                !asks_its_limit(decoder, container, "memory"))
                return false;
    return true;
}

static bool is_pinned(const struct tally_entry *limit, bool is_guaranteed)
{
    if (text_equal(limit->name, "cpu"))
        return is_guaranteed && limit->milli % 1000 == 0;
    if (resource_is_memory(limit->name))
        return is_guaranteed;
    return resource_is_extended(limit->name) && !vendor_is_share_resource(limit->name);
}

static struct pinned_container decode_container(struct decoder *decoder, const struct tree *tree,
                                                bool is_guaranteed)
{
    SCOPED(tally_free) struct tally limits = {0};
    tally_decode(decoder, &limits, tree_get(tree, "resources"), "requests");
    tally_decode(decoder, &limits, tree_get(tree, "resources"), "limits");

    AUTO_VEC VEC(struct amount) amounts = {0};
    FOR_EACH (limit, limits)
        if (limit->milli > 0 && is_pinned(limit, is_guaranteed))
            VEC_PUSH(amounts, (struct amount){decode_intern(decoder, limit->name),
                                              pinned_amount(limit->name, limit->milli)});

    struct pinned_container container = {0};
    if (amounts.count > 0) {
        container.name = decode_symbol(decoder, tree, "name");
        SPAN_COPY(&decoder->arena, container.amounts, amounts);
    }
    return container;
}

struct pins pins_decode(struct decoder *decoder, const struct tree *pod_spec)
{
    struct pins pins = {0};
    if (decoder->fault.soundness == MALFORMED)
        return pins;

    bool is_guaranteed = pins_cpu_and_memory(decoder, pod_spec);
    const struct tree *lists[] = {tree_get(pod_spec, "initContainers"),
                                  tree_get(pod_spec, "containers")};
    AUTO_VEC VEC(struct pinned_container) found = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        TREE_FOR_EACH (tree, lists[i]) {
            struct pinned_container container = decode_container(decoder, tree, is_guaranteed);
            container.is_init = i == 0 && !container_is_sidecar(tree);
            if (container.amounts.count > 0)
                VEC_PUSH(found, container);
        }
    }
    if (found.count > 0)
        SPAN_COPY(&decoder->arena, pins, found);
    return pins;
}
