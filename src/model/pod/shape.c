/* A shape is decoded from a pruned copy of the pod, and shared under that copy's text. So two pods
 * that share a shape cannot differ in anything that was decoded into it. */
#include "model/pod/shape.h"

#include "model/manifest.h"
#include "model/pod/demand.h"
#include "model/pod/excess.h"

/* clang-format off */
static const struct tree_mask PORT[] = {
    {"hostPort", NULL}, {"hostIP", NULL}, {"protocol", NULL}, {"containerPort", NULL}, {0}};
static const struct tree_mask AMOUNTS[] = {{"requests", NULL}, {"limits", NULL}, {0}};
static const struct tree_mask CONTAINER[] = {
    {"name", NULL}, {"resources", AMOUNTS}, {"ports", PORT}, {"restartPolicy", NULL}, {0}};
static const struct tree_mask SPEC[] = {
    {"containers", CONTAINER}, {"initContainers", CONTAINER}, {"resources", AMOUNTS},
    {"overhead", NULL}, {"hostNetwork", NULL}, {"nodeSelector", NULL}, {"affinity", NULL},
    {"tolerations", NULL}, {"topologySpreadConstraints", NULL}, {0}};
static const struct tree_mask CONTAINER_STATUS[] = {
    {"name", NULL}, {"resources", NULL}, {"allocatedResources", NULL}, {0}};
static const struct tree_mask STATUS[] = {
    {"containerStatuses", CONTAINER_STATUS}, {"initContainerStatuses", CONTAINER_STATUS}, {0}};
static const struct tree_mask ANNOTATIONS[] = {
    EACH_VENDOR(VENDOR_KEYS) {"hami.io/node-scheduler-policy", NULL},
    {"hami.io/gpu-scheduler-policy", NULL}, {"hami.io/device-scoring-weights", NULL}, {0}};
static const struct tree_mask METADATA[] = {{"annotations", ANNOTATIONS}, {0}};
static const struct tree_mask POD[] = {
    {"metadata", METADATA}, {"spec", SPEC}, {"status", STATUS}, {0}};
/* clang-format on */

/* Copies those of the pod's labels that a matchLabelKeys or mismatchLabelKeys in `rules` names.
 * It stops once `keys_left` is spent, which only a flawed pod does. */
static void keep_named_labels(struct arena *arena, const struct tree *rules,
                              const struct tree *labels, struct tree *kept, int *keys_left)
{
    bool names_labels = rules && rules->key && text_ends_with(rules->key, "matchLabelKeys");
    TREE_FOR_EACH (child, rules) {
        const struct tree *label = names_labels && child->text && (*keys_left)-- > 0
                                       ? tree_get(labels, child->text)
                                       : NULL;
        if (label)
            tree_append(kept, label->key, tree_copy(arena, label));
        keep_named_labels(arena, child, labels, kept, keys_left);
    }
}

static bool resize_was_refused(const struct tree *pod)
{
    return tree_is_at(condition_of(pod, "PodResizePending"), "reason", "Infeasible") ||
           tree_is_at(pod, "status.resize", "Infeasible");
}

static const struct tree *prune(struct arena *arena, const struct tree *pod, symbol ns)
{
    struct tree *pruned = tree_prune(arena, pod, POD);
    struct tree *metadata = tree_ensure(arena, pruned, "metadata", TREE_MAP);
    tree_set_text(arena, metadata, "namespace", ns->text);

    struct tree *kept = tree_ensure(arena, metadata, "labels", TREE_MAP);
    const struct tree *labels = tree_at(pod, "metadata.labels");
    int keys_left = 3 * MOST_SELECTOR_REQUIREMENTS;
    keep_named_labels(arena, tree_at(pod, "spec.affinity"), labels, kept, &keys_left);
    keep_named_labels(arena, tree_at(pod, "spec.topologySpreadConstraints"), labels, kept,
                      &keys_left);

    if (resize_was_refused(pod))
        tree_set_text(arena, tree_ensure(arena, pruned, "status", TREE_MAP), RESIZE_REFUSED_KEY,
                      "");
    return pruned;
}

static struct host_port decode_port(struct decoder *decoder, const struct tree *item,
                                    bool host_network)
{
    struct host_port port = {
        .address = decode_symbol(decoder, item, "hostIP"),
        .port = decode_count(decoder, item, "hostPort", 0),
        .protocol = decode_choice(decoder, item, "protocol", WORDS("TCP", "UDP", "SCTP"), 0),
    };
    if (port.port == 0 && host_network)
        port.port = decode_count(decoder, item, "containerPort", 0);
    if (symbol_is(port.address, "0.0.0.0"))
        port.address = NULL;
    return port;
}

static int compare_ports(const void *left, const void *right)
{
    const struct host_port *a = left, *b = right;
    int order = a->port != b->port ? COMPARE(a->port, b->port) : COMPARE(a->protocol, b->protocol);
    return order ? order : symbol_compare(a->address, b->address);
}

static void decode_ports(struct decoder *decoder, const struct tree *spec, struct shape *shape)
{
    const struct tree *init = tree_get(spec, "initContainers");
    const struct tree *groups[] = {init, tree_get(spec, "containers")};
    bool host_network = decode_bool(decoder, spec, "hostNetwork");

    AUTO_VEC VEC(struct host_port) ports = {0};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        TREE_FOR_EACH (container, groups[i]) {
            if (groups[i] == init && !container_is_sidecar(container))
                continue;
            TREE_FOR_EACH (item, decode_maps(decoder, container, "ports")) {
                struct host_port port = decode_port(decoder, item, host_network);
                if (port.port > 0)
                    VEC_PUSH(ports, port);
            }
        }
    }
    SORT(ports, compare_ports);
    SPAN_COPY(&decoder->arena, shape->ports, ports);
}

static struct shape *decode_shape(struct decoder *decoder, const struct tree *pruned)
{
    const struct tree *spec = tree_get(pruned, "spec");
    struct shape *shape = ARENA_NEW(&decoder->arena, struct shape);
    shape->catalog = decoder->catalog;
    shape->serial = ++decoder->catalog->shapes_made;

    demand_decode(decoder, pruned, &shape->resources, &shape->gpus);
    gpu_request_decode_rules(decoder, pruned, &shape->gpus);
    shape->pins = pins_decode(decoder, spec);
    shape->wants_gpus = resources_have_gpus(&shape->resources);
    /* Left out even of a bound pod, whose terms would slow every other pod's decision. */
    if (excess_check_affinity(decoder, spec))
        shape->affinity = affinity_decode(decoder, pruned);
    DECODE_EACH(decoder, shape->tolerations, decode_maps(decoder, spec, "tolerations"),
                toleration_decode);
    decode_ports(decoder, spec, shape);
    return shape;
}

const struct shape *shape_intern(struct decoder *pod_decoder, const struct tree *pod, symbol ns)
{
    struct catalog *catalog = pod_decoder->catalog;
    const struct tree *pruned = prune(&catalog->scratch, pod, ns);
    buffer_truncate(&catalog->shape_text, 0);
    tree_put_identity(&catalog->shape_text, pruned);

    struct shape *shape = map_get(&catalog->shapes, catalog->shape_text.bytes);
    if (!shape) {
        struct decoder decoder = {.catalog = catalog};
        shape = decode_shape(&decoder, pruned);
        decode_adopt_fault(pod_decoder, decoder.fault);

        /* One with a fault is not shared, so that each of its pods reports it, at its own line. */
        if (decoder.fault.soundness == SOUND) {
            shape->text = arena_strdup(&decoder.arena, catalog->shape_text.bytes);
            map_put(&catalog->shapes, shape->text, shape);
        }
        decoder_finish(&decoder, &shape->storage);
    }
    shape->references++;
    return shape;
}

void shape_release(const struct shape *shared)
{
    struct shape *shape = (struct shape *)shared;
    if (--shape->references > 0)
        return;
    if (shape->text)
        map_remove(&shape->catalog->shapes, shape->text);
    storage_free(&shape->storage);
}
