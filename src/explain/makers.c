#include "explain/makers.h"

#define NFD "feature.node.kubernetes.io/"
#define NONE ((const char *const[]){NULL})

/* clang-format off */
static const struct maker MAKERS[] = {
    {"NVIDIA", "nvidia.com/gpu", "nvidia", WORDS("nvidia", "nvcr.io", "hami", "tesla"),
     WORDS("nvidia.com/gpu.count", "nvidia.com/gpu.present", "nvidia.com/gpu.product",
           NFD "pci-10de.", NFD "pci-0302_10de", NFD "pci-0300_10de"),
     WORDS("g4dn.", "g5.", "g5g.", "g6.", "g6e.", "p3.", "p3dn.", "p4d", "p5.", "p5e", "p6-",
           "Standard_NC", "a2-", "a3-", "g2-standard")},
    {"AMD", "amd.com/gpu", "amdgpu", WORDS("rocm", "amd-", "amdgpu", "amd.com", "instinct"),
     WORDS("amd.com/gpu", "beta.amd.com/gpu", NFD "amd-gpu", NFD "amd-vgpu", NFD "pci-1002.",
           NFD "pci-1200_1002", NFD "pci-0380_1002"),
     WORDS("g4ad.")},
    {"Gaudi", "habana.ai/gaudi", "habanalabs", WORDS("habana", "gaudi"),
     WORDS("habana.ai/", NFD "pci-1da3.", NFD "pci-1200_1da3"), WORDS("dl1.")},
    {"Intel", "gpu.intel.com/i915", "i915 or xe", WORDS("intel-gpu", "intel.feature"),
     WORDS("intel.feature.node.kubernetes.io/gpu", "gpu.intel.com/", NFD "pci-0300_8086",
           NFD "pci-0380_8086"), NONE},
    {"Ascend", "huawei.com/Ascend910", "Ascend", WORDS("ascend"), WORDS("huawei.com/"), NONE},
    {"Neuron", "aws.amazon.com/neuron", "neuron", WORDS("neuron"), NONE,
     WORDS("inf1.", "inf2.", "trn1", "trn2")},
    {"Cambricon", "cambricon.com/mlu", "cambricon_drv", WORDS("cambricon"), NONE, NONE},
};
/* clang-format on */

const struct maker *maker_of_resource(const char *name)
{
    if (text_mentions_any(name, WORDS("rdma", "hostdev", "sriov", "roce", "/efa", "nic")))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(MAKERS); i++)
        if (strncmp(name, MAKERS[i].resource, strcspn(MAKERS[i].resource, "/") + 1) == 0)
            return &MAKERS[i];
    return NULL;
}

const struct maker *maker_named_in(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(MAKERS); i++)
        if (text_mentions_any(text, MAKERS[i].words))
            return &MAKERS[i];
    return NULL;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !text_starts_with(text, *starts))
        starts++;
    return *starts;
}

static bool is_sign(const struct maker *maker, const struct label *label)
{
    const char *key = symbol_text(label->key), *value = symbol_text(label->value);
    if (text_ends_with(key, "/instance-type"))
        return starts_with_any(value, maker->machines);
    if (text_ends_with(key, "accelerator") || text_ends_with(key, "gpu-manufacturer"))
        return maker_named_in(value) == maker;
    return starts_with_any(key, maker->labels) && !words_contain(WORDS("false", "0"), value);
}

const char *maker_sign_on(struct arena *arena, const struct maker *maker, const struct node *node)
{
    /* A count says most, so the labels are tried in the table's order first. */
    const struct label *sign =
        maker->labels[0] ? labels_find_text(node->meta.labels, maker->labels[0]) : NULL;
    FOR_EACH (label, node->meta.labels)
        if ((!sign || !is_sign(maker, sign)) && is_sign(maker, label))
            sign = label;
    if (sign && is_sign(maker, sign))
        return arena_printf(arena, "label %s=%s", symbol_text(sign->key), symbol_text(sign->value));
    FOR_EACH (taint, node->taints)
        if (symbol_is(taint->key, maker->resource))
            return arena_printf(arena, "taint %s", maker->resource);
    return NULL;
}

const struct maker *maker_of_node(const struct node *node)
{
    const char *offered = resources_accelerator(&node->allocatable);
    if (offered && maker_of_resource(offered))
        return maker_of_resource(offered);

    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(MAKERS); i++)
        if (maker_sign_on(&arena, &MAKERS[i], node))
            return &MAKERS[i];
    return NULL;
}

bool resource_is_accelerator(const char *name)
{
    return resource_is_extended(name) &&
           (maker_of_resource(name) || text_mentions_any(name, WORDS("gpu", "/tpu", "npu")));
}

const char *resources_accelerator(const struct resources *resources)
{
    for (size_t i = 0; i < resources_count(resources); i++)
        if (resources_at(resources, i) > 0 && resource_is_accelerator(resources_name(resources, i)))
            return resources_name(resources, i);
    return NULL;
}
