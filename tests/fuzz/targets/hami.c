/* A JSON map of annotations, put on a node and on a pod that is bound to it. The node's cards are
 * the same once berth has written them in HAMi's form. */
#include "model/gpu/hami.h"
#include "fuzz.h"
#include "model/cluster.h"

#define NODE "{\"metadata\":{\"name\":\"n\"},\"status\":{\"allocatable\":{\"nvidia.com/gpu\":20}}}"
#define POD                                                                                        \
    "{\"metadata\":{\"name\":\"p\"},\"spec\":{\"nodeName\":\"n\","                                 \
    "\"initContainers\":[{\"name\":\"i\"}],\"containers\":[{\"name\":\"a\",\"resources\":"         \
    "{\"limits\":{\"nvidia.com/gpu\":2,\"nvidia.com/gpumem\":100}}},{\"name\":\"b\"}]}}"

static const void *put(struct cluster *cluster, struct arena *arena, enum kind kind,
                       const struct tree *annotations)
{
    struct tree *tree = fuzz_parse_json(arena, kind == KIND_NODE ? NODE : POD);
    tree_set(tree_ensure_at(arena, tree, "metadata"), "annotations", tree_copy(arena, annotations));
    AUTO(object_release) const struct object *object = object_decode(&cluster->catalog, kind, tree);
    cluster_put(cluster, object);
    return object;
}

static const char *write_register(struct arena *arena, const struct node *node)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out};
    json_begin_array(&json, NULL);
    FOR_EACH (card, node->inventory.cards)
        hami_write_card(&json, card);
    json_end_array(&json);
    return arena_strdup(arena, out.bytes);
}

void fuzz_hami(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    const struct tree *annotations = fuzz_parse_json(arena, bytes);
    if (!annotations)
        return;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    const struct node *node = put(cluster, arena, KIND_NODE, annotations);
    put(cluster, arena, KIND_POD, annotations);
    struct gpu_totals totals = cluster_gpu_totals(cluster, VENDOR_NVIDIA);
    assert(totals.taken_milli >= 0 && totals.taken_milli <= totals.cards * 1000);
    if (node->inventory.modes[VENDOR_NVIDIA] != GPUS_UNDER_HAMI)
        return;

    const char *written = write_register(arena, node);
    struct tree *rewritten = tree_new(arena, TREE_MAP, NULL, 1);
    tree_set_text(arena, rewritten, HAMI_REGISTER_ANNOTATION, written);
    fuzz_expect_same(write_register(arena, put(cluster, arena, KIND_NODE, rewritten)), written);
}
