/* A configuration for time-slicing or MPS exists, and NVIDIA's device plugin is not using it. */
#include <inttypes.h>

#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"
#include "format/yaml_stream.h"

#define KEY_LABEL "nvidia.com/device-plugin.config"
#define BAD_FILE "it cannot load its configuration"
#define MEND_FILE "Mend the file in the plugin's ConfigMap, or the key that selects it."

/* clang-format off */
static const struct symptom SYMPTOMS[] = {
    {"specified config", BAD_FILE, MEND_FILE}, {"unable to load config", BAD_FILE, MEND_FILE},
    {"unable to finalize config", BAD_FILE, MEND_FILE}, {"parsing config file", BAD_FILE, MEND_FILE},
    {0}};
/* clang-format on */

/* How the plugin on one node is told to share. */
struct wiring {
    const struct record *plugin, *policy;
    const char *map_name, *key; /* as the plugin is given them; either may be NULL */
    const struct record *map;   /* the one named or, failing that, any that has a sharing file */
    const char *best_key;       /* the file that applies, or that seems meant to */
    const char *resource;
    int64_t replicas;
    bool renames;
};

static bool read_file(struct doctor *doctor, const struct tree *file, struct wiring *wiring)
{
    const struct tree *sharing =
        tree_get(yaml_parse_text(doctor->arena, text_or(file->text, "")), "sharing");
    const struct tree *method = tree_get(sharing, tree_get(sharing, "mps") ? "mps" : "timeSlicing");
    const struct tree *first = tree_first(tree_get(method, "resources"));
    int64_t replicas = tree_int_at(first, "replicas", 0);
    if (replicas < 2 || replicas > INT16_MAX)
        return false;
    wiring->best_key = file->key;
    wiring->resource = text_or(tree_text_at(first, "name"), VENDORS[VENDOR_NVIDIA].count);
    wiring->replicas = replicas;
    wiring->renames = tree_true_at(method, "renameByDefault");
    return true;
}

static bool read_map(struct doctor *doctor, const struct gpu_node *node, const struct record *map,
                     struct wiring *wiring)
{
    const struct tree *data = record_at(map, "data");
    const char *product = record_label(node->record, "nvidia.com/gpu.product");
    TREE_FOR_EACH (file, data)
        if (file->key && (!wiring->best_key || text_mentions(product, file->key)) &&
            read_file(doctor, file, wiring))
            wiring->map = map;
    const struct tree *chosen = wiring->key ? tree_get(data, wiring->key) : NULL;
    if (chosen && !read_file(doctor, chosen, wiring))
        wiring->replicas = 0; /* the node is meant not to share */
    return wiring->map;
}

static struct wiring trace(struct doctor *doctor, const struct gpu_node *node,
                           const struct record *plugin)
{
    struct wiring wiring = {plugin, .policy = stack_operator(doctor, plugin)};
    const char *fallback = record_text(wiring.policy, "spec.devicePlugin.config.default");
    wiring.map_name = text_or(record_text(wiring.policy, "spec.devicePlugin.config.name"), NULL);
    TREE_FOR_EACH (volume, wiring.policy ? NULL : record_at(plugin, "spec.volumes"))
        wiring.map_name = text_or(wiring.map_name, tree_text_at(volume, "configMap.name"));
    TREE_FOR_EACH (container, record_at(plugin, "spec.containers"))
        fallback = text_or(fallback, container_variable(container, "DEFAULT_CONFIG"));
    wiring.key = text_or(record_label(node->record, KEY_LABEL), text_or(fallback, NULL));

    read_map(doctor, node,
             records_find(doctor->records, KIND_CONFIG_MAP, plugin->ns, wiring.map_name), &wiring);
    FOR_EACH (map, doctor->records->of[KIND_CONFIG_MAP])
        if (!wiring.map)
            read_map(doctor, node, *map, &wiring);
    return wiring;
}

static int64_t label_number(const struct gpu_node *node, const char *key, int64_t absent)
{
    int64_t number;
    const char *text = record_label(node->record, key);
    return text && text_to_int(text, &number) && number > 0 && number <= INT16_MAX ? number
                                                                                   : absent;
}

/* Sets what the node would gain, and returns whether that is anything. */
static bool measure_loss(struct doctor *doctor, struct gpu_node *node, const struct wiring *wiring)
{
    const struct resources *has = &node->host->node->allocatable;
    const char *shared =
        wiring->renames ? doctor_text(doctor, "%s.shared", wiring->resource) : wiring->resource;
    int64_t offered = LESSER(resources_named(has, wiring->resource), INT32_MAX);
    int64_t presumed =
        offered % wiring->replicas == 0 && !wiring->renames ? offered / wiring->replicas : offered;
    int64_t cards = text_equal(wiring->resource, VENDORS[VENDOR_NVIDIA].count)
                        ? label_number(node, "nvidia.com/gpu.count", presumed)
                        : presumed;
    int64_t missing = cards * wiring->replicas - resources_named(has, shared);
    if (missing <= 0)
        return false;
    node->resource = shared;
    node->missing = missing;
    return true;
}

static void advise_setting(struct doctor *doctor, struct finding *finding,
                           const struct wiring *wiring)
{
    struct tree *config = tree_new(doctor->arena, TREE_MAP, NULL, 0);
    tree_set_text(doctor->arena, config, "name", wiring->map->name);
    tree_set_text(doctor->arena, config, "default", wiring->best_key);
    finding_advise(finding,
                   "Give the plugin that ConfigMap and a default key%s, or choose a key for each "
                   "node with the label " KEY_LABEL ".",
                   wiring->policy ? "" : " (with Helm, config.name and config.default)");
    if (wiring->policy)
        finding_command(finding, operand_merge(doctor->inquiry, wiring->policy,
                                               "spec.devicePlugin.config", config));
}

static void explain(struct doctor *doctor, struct finding *finding, const struct gpu_node *node,
                    const struct wiring *wiring)
{
    const struct record *map = wiring->map;
    bool is_wired = text_equal(wiring->map_name, map->name);
    bool has_key = wiring->key ? tree_get(record_at(map, "data"), wiring->key) != NULL
                               : !wiring->policy && tree_count(record_at(map, "data")) == 1;
    if (!text_equal(map->ns, wiring->plugin->ns)) {
        finding_cite(finding, "the plugin runs in %s, and can only mount a ConfigMap there",
                     wiring->plugin->ns);
        finding_advise(finding, "Copy the ConfigMap to the namespace %s.", wiring->plugin->ns);
    } else if (!is_wired) {
        finding_cite(finding, "the plugin is given %s%s",
                     wiring->map_name ? "another ConfigMap, " : "no ConfigMap",
                     text_or(wiring->map_name, ""));
    } else if (!has_key && wiring->key) {
        finding_cite(finding, "the key %s is chosen for %s, and the ConfigMap has no such key",
                     wiring->key, node->record->name);
    } else if (!has_key) {
        finding_cite(finding, "no default key is set, and %s has no label " KEY_LABEL,
                     node->record->name);
    }

    if (is_wired && !has_key && record_label(node->record, KEY_LABEL)) {
        finding_advise(finding, "Choose a key that exists.");
        finding_command(finding,
                        kubectl_with(doctor->inquiry, "label --overwrite", node->record->ref,
                                     doctor_text(doctor, KEY_LABEL "=%s", wiring->best_key)));
    } else if (!is_wired || !has_key) {
        advise_setting(doctor, finding, wiring);
    } else {
        finding_advise(finding,
                       "Restart the plugin, which does not notice a change to its ConfigMap.");
        finding_command(finding, kubectl_on(doctor->inquiry, "delete", wiring->plugin->ref));
    }
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const struct part *plugin = NULL;
    FOR_EACH (part, node->parts)
        if (part->purpose.role == ROLE_PLUGIN && !part->purpose.shares && !part->purpose.is_own)
            plugin = part;
    if (!plugin || node->starting ||
        node->maker != maker_of_resource(VENDORS[VENDOR_NVIDIA].count) ||
        (node->offers && node->host->node->inventory.modes[VENDOR_NVIDIA] == GPUS_UNDER_HAMI))
        return NULL;

    struct clue clue;
    struct wiring wiring = trace(doctor, node, plugin->record);
    if (!node->offers && clue_find(doctor, plugin->record, SYMPTOMS, &clue)) {
        struct finding *finding =
            stack_report_clue(doctor, node, &clue, "The device plugin does not start");
        finding_blame(finding, wiring.map ? wiring.map->ref : NULL);
        return finding;
    }
    bool is_unmountable =
        !node->offers && wiring.map_name &&
        !records_find(doctor->records, KIND_CONFIG_MAP, plugin->record->ns, wiring.map_name);
    if (!wiring.map || wiring.replicas == 0 ||
        !(is_unmountable || (node->offers && measure_loss(doctor, node, &wiring))))
        return NULL;

    struct finding *finding = doctor_open(
        doctor, wiring.map->ref, "%s says to share GPUs, and the device plugin is not using it.",
        wiring.map->ref);
    finding->needs_victim = !is_unmountable; /* some nodes are left whole on purpose */
    finding_blame(finding, wiring.policy ? wiring.policy->ref : plugin->record->owner);
    finding_blame(finding, wiring.map->ref);
    finding_blame(finding, node->record->ref);
    finding_cite(finding,
                 "its key %s asks for %" PRId64 " replicas of each card, and %s offers %" PRId64
                 " %s",
                 wiring.best_key, wiring.replicas, node->record->name,
                 resources_named(&node->host->node->allocatable, wiring.resource), wiring.resource);
    explain(doctor, finding, node, &wiring);
    return finding;
}

/* Two replicas may be one card, so they are no answer to a pod that asks for two. */
static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    return patient->exam->device_count == 1 ? stack_find_cause(doctor, patient) : NULL;
}

const struct rule RULE_SHARING_NOT_APPLIED = {"sharing-config-not-applied", SEVERITY_NODE,
                                              .on_node = on_node, .on_pod = on_pod};
