#include "model/pod/demand.h"

#include "format/tree_index.h"

struct demand {
    struct decoder *decoder;
    const struct tree *status;
    struct tally running; /* the containers that run side by side to the end */
    struct tally peak;
    VEC(struct gpu_ask) asks;
    bool gpus_unreadable, has_more_asks;
};

static void demand_free(struct demand *demand)
{
    tally_free(&demand->running);
    tally_free(&demand->peak);
    VEC_FREE(demand->asks);
}

bool container_is_sidecar(const struct tree *init_container)
{
    return text_equal(tree_text_at(init_container, "restartPolicy"), "Always");
}

static bool is_hugepages(const char *name)
{
    return text_starts_with(name, "hugepages-");
}

static void check_name(struct decoder *decoder, const struct tree *entry)
{
    static const char *const known[] = {"cpu", "memory", "ephemeral-storage"};
    if (strchr(entry->key, '/') || is_hugepages(entry->key))
        return;
    const char *meant = text_nearest(entry->key, known, COUNT_OF(known));
    if (text_equal(meant, entry->key))
        return;

    if (text_starts_with(entry->key, "gpu"))
        decode_flaw(decoder, entry, "this needs its vendor's prefix, as in %s%.40s",
                    VENDORS[VENDOR_NVIDIA].prefix, entry->key);
    else if (meant)
        decode_flaw(decoder, entry, "no such resource; did you mean %s?", meant);
    else
        decode_flaw(decoder, entry, "no such resource");
}

static void check_amounts(struct decoder *decoder, const struct tree *amounts,
                          const struct tally *limits)
{
    TREE_FOR_EACH (entry, amounts) {
        check_name(decoder, entry);
        wide milli = decode_quantity(decoder, entry, NULL);
        const wide *limit = tally_find(limits, entry->key);
        enum vendor vendor;
        if (!entry->text || !resource_is_extended(entry->key))
            continue;

        if (milli % 1000 != 0 && text_equal(vendor_suffix(entry->key, &vendor), "gpu"))
            decode_fail(decoder, entry,
                        "%.40s is not a whole number of cards; for part of one, ask for 1 and add "
                        "%sgpumem-percentage and %sgpucores",
                        entry->text, VENDORS[vendor].prefix, VENDORS[vendor].prefix);
        else if (milli % 1000 != 0)
            decode_fail(decoder, entry, "%.40s is not a whole number", entry->text);
        else if (limit && *limit != milli)
            decode_fail(decoder, entry, "the request for this resource must equal its limit");
    }
}

/* A limit stands in for a request that is missing. */
static void decode_requests(struct decoder *decoder, const struct tree *resources,
                            struct tally *requests)
{
    tally_decode(decoder, requests, resources, "limits");
    check_amounts(decoder, decode_map(decoder, resources, "limits"), requests);
    check_amounts(decoder, decode_map(decoder, resources, "requests"), requests);
    tally_decode(decoder, requests, resources, "requests");
}

/* While a container is resized, it holds the largest of what it asks, was given and has. */
static void apply_resize(struct demand *demand, const struct map *statuses, symbol name,
                         struct tally *requests)
{
    const struct tree *status = map_get(statuses, symbol_text(name));
    const struct tree *actual = tree_get(status, "resources");
    if (!actual)
        return;

    SCOPED(tally_free) struct tally held = {0}, allocated = {0};
    tally_decode(demand->decoder, &held, actual, "requests");
    tally_decode(demand->decoder, &allocated, status, "allocatedResources");
    tally_raise(&held, &allocated);
    if (tree_get(demand->status, RESIZE_REFUSED_KEY))
        FOR_EACH (entry, *requests)
            if (!resource_is_extended(entry->name))
                entry->milli = 0;
    tally_raise(requests, &held);
}

static void add_container(struct demand *demand, const struct tree *container, bool is_init,
                          const struct map *statuses)
{
    struct decoder *decoder = demand->decoder;
    symbol name = decode_required(decoder, container, "name");
    const struct tree *resources = decode_map(decoder, container, "resources");

    SCOPED(tally_free) struct tally requests = {0};
    decode_requests(decoder, resources, &requests);
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct gpu_ask ask;
        if (!gpu_ask_decode(decoder, resources, &requests, vendor, &ask, &demand->gpus_unreadable))
            continue;
        FOR_EACH (earlier, demand->asks)
            if (earlier->container == name && earlier->vendor == vendor)
                decode_fail(decoder, container, "two containers are named \"%s\"",
                            symbol_text(name));
        ask.container = name;
        ask.is_init = is_init;
        demand->has_more_asks = demand->asks.count == MAX_GPU_CONTAINERS;
        if (!demand->has_more_asks)
            VEC_PUSH(demand->asks, ask);
    }

    if (is_init) {
        /* For what it does not ask, the peak is reached once all the rest run. */
        FOR_EACH (entry, requests) {
            const wide *beside = tally_find(&demand->running, entry->name);
            entry->milli += beside ? *beside : 0;
        }
        tally_raise(&demand->peak, &requests);
    } else {
        apply_resize(demand, statuses, name, &requests);
        tally_add(&demand->running, &requests);
    }
}

/* A pod-level request replaces the containers' total. A pod-level limit stands in for it only if no
 * container names the resource, or for huge pages, which cannot be overcommitted. */
static void apply_pod_level(struct decoder *decoder, const struct tree *resources,
                            struct tally *total)
{
    SCOPED(tally_free) struct tally stated = {0};
    decode_requests(decoder, resources, &stated);
    FOR_EACH (entry, stated) {
        if (!text_equal(entry->name, "cpu") && !text_equal(entry->name, "memory") &&
            !is_hugepages(entry->name))
            decode_flaw(decoder, resources,
                        "%.80s cannot be asked for the pod as a whole; put it in a container",
                        entry->name);
        else if (tree_get(tree_get(resources, "requests"), entry->name) ||
                 is_hugepages(entry->name) || !tally_find(total, entry->name))
            *tally_entry(total, entry->name) = entry->milli;
    }
}

void demand_decode(struct decoder *decoder, const struct tree *pod, struct resources *ret_total,
                   struct gpu_request *gpus)
{
    const struct tree *spec = decode_map(decoder, pod, "spec"), *status = tree_get(pod, "status");
    const struct tree *containers = decode_maps(decoder, spec, "containers");
    if (tree_count(containers) == 0)
        decode_fail(decoder, spec ? spec : pod, "%s is missing",
                    spec ? "\"containers\"" : "spec.containers");

    SCOPED(demand_free) struct demand demand = {.decoder = decoder, .status = status};
    SCOPED(map_free)
    struct map of_init = tree_index(tree_get(status, "initContainerStatuses"), "name"),
               of_others = tree_index(tree_get(status, "containerStatuses"), "name");
    TREE_FOR_EACH (container, decode_maps(decoder, spec, "initContainers"))
        add_container(&demand, container, !container_is_sidecar(container), &of_init);
    TREE_FOR_EACH (container, containers)
        add_container(&demand, container, false, &of_others);
    tally_raise(&demand.peak, &demand.running);
    apply_pod_level(decoder, decode_map(decoder, spec, "resources"), &demand.peak);

    SCOPED(tally_free) struct tally overhead = {0};
    tally_decode(decoder, &overhead, spec, "overhead");
    tally_add(&demand.peak, &overhead);

    *ret_total = resources_from_tally(decoder, &demand.peak);
    ret_total->fixed[RESOURCE_PODS] = 1;
    if (resources_count(ret_total) > RESOURCE_MAX_PER_POD)
        decode_flaw(decoder, spec, "more than %d extended resources",
                    RESOURCE_MAX_PER_POD - RESOURCE_FIXED);
    if (demand.has_more_asks) {
        decode_flaw(decoder, spec, "more than %d containers ask for GPUs", MAX_GPU_CONTAINERS);
        demand.gpus_unreadable = true;
    }
    SPAN_COPY(&decoder->arena, gpus->asks, demand.asks);
    gpus->unreadable = demand.gpus_unreadable;
}
