/* HAMi is set to share a node's cards, and they are not shared so. Pods are led here by the rule
 * for NVIDIA's plugin, which has the same cause. */
#include <inttypes.h>

#include "explain/doctor/rule.h"
#include "format/yaml_stream.h"

/* Two plugins register the same resource, and the one that does not share came last. */
static struct finding *check_rival(struct doctor *doctor, struct gpu_node *node,
                                   const struct part *plain)
{
    const struct node *object = node->host->node;
    int64_t slots = 0, offered = object->allocatable.fixed[RESOURCE_GPU + VENDOR_NVIDIA];
    FOR_EACH (card, object->inventory.cards)
        slots += card->slots;
    if (object->inventory.modes[VENDOR_NVIDIA] != GPUS_UNDER_HAMI || offered >= slots)
        return NULL;
    node->resource = VENDORS[VENDOR_NVIDIA].count;
    node->missing = slots - offered;
    struct finding *finding = doctor_open(
        doctor, "rival", "Another device plugin has displaced HAMi's, so cards are not shared.");
    finding_blame(finding, plain->record->owner);
    stack_blame(doctor, finding, node, plain->record);
    finding_cite(finding, "%s offers %" PRId64 " %s, where HAMi has registered %" PRId64 " slots",
                 node->record->ref, offered, node->resource, slots);
    finding_advise(finding, "Keep %s off HAMi's nodes, and then restart HAMi's plugin there.",
                   text_or(plain->record->owner, plain->record->ref));
    return finding;
}

/* HAMi passes over settings for a node whose name is misspelt. */
static struct finding *check_node_settings(struct doctor *doctor, struct gpu_node *node,
                                           const struct record *map)
{
    const char *text = "";
    TREE_FOR_EACH (file, record_at(map, "data"))
        text = text_mentions(file->text, "nodeconfig") ? file->text : text;
    TREE_FOR_EACH (entry, tree_get(yaml_parse_text(doctor->arena, text), "nodeconfig")) {
        const char *name = text_or(tree_text_at(entry, "name"), "");
        if (cluster_node(doctor->cluster, name) || !text_nearest(name, &node->record->name, 1))
            continue;
        node->resource = VENDORS[VENDOR_NVIDIA].count;
        node->missing = LESSER(tree_int_at(entry, "devicesplitcount", 0), INT16_MAX);
        struct finding *finding =
            doctor_open(doctor, map->ref,
                        "%s says how to share the GPUs of a node that does not exist.", map->ref);
        finding->needs_victim = true;
        finding_blame(finding, map->ref);
        finding_cite(finding, "its nodeconfig names %s", name);
        finding_advise(finding, "Did you mean %s? Correct the name, and restart the plugin there.",
                       node->record->name);
        return finding;
    }
    return NULL;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    struct finding *finding = NULL;
    FOR_EACH (part, node->parts) {
        if (finding || part->purpose.role != ROLE_PLUGIN || !node->offers || node->starting)
            continue;
        if (!part->purpose.shares)
            finding = check_rival(doctor, node, part);
        TREE_FOR_EACH (volume,
                       part->purpose.shares ? record_at(part->record, "spec.volumes") : NULL) {
            const struct record *map =
                records_find(doctor->records, KIND_CONFIG_MAP, part->record->ns,
                             tree_text_at(volume, "configMap.name"));
            finding = finding ? finding : check_node_settings(doctor, node, map);
        }
    }
    return finding;
}

const struct rule RULE_HAMI_NOT_APPLIED = {"sharing-config-not-applied", SEVERITY_NODE,
                                           .on_node = on_node};
