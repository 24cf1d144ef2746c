/* The fields of a DeviceConfig that berth acts on, so that no other is ignored in silence. */
#include "operator/state.h"

/* All that is acted on, by section. */
/* clang-format off */
static const struct field {
    const char *section, *name;
    unsigned lost_on_agent; /* the roles in which berth's agent does not act on it */
} FIELDS[] = {
    {"devicePlugin", "enableDevicePlugin", 0}, {"devicePlugin", "enableNodeLabeller", 0},
    {"devicePlugin", "devicePluginImage", 0}, {"devicePlugin", "devicePluginImagePullPolicy", 0},
    {"devicePlugin", "nodeLabellerImage", 0}, {"devicePlugin", "nodeLabellerImagePullPolicy", 0},
    {"devicePlugin", "devicePluginTolerations", 0}, {"devicePlugin", "nodeLabellerTolerations", 0},
    {"devicePlugin", "imageRegistrySecret", 0}, {"devicePlugin", "hostNetwork", 0},
    {"devicePlugin", "upgradePolicy", 0}, {"devicePlugin", "kubeletSocketPath", 0},
    {"devicePlugin", "devicePluginArguments", ROLE_BIT(ROLE_DEVICE_PLUGIN)},
    {"devicePlugin", "nodeLabellerArguments", ROLE_BIT(ROLE_LABELLER)},
    {"metricsExporter", "enable", 0}, {"metricsExporter", "image", 0}, {"metricsExporter", "imagePullPolicy", 0},
    {"metricsExporter", "imageRegistrySecret", 0}, {"metricsExporter", "port", 0},
    {"metricsExporter", "serviceType", 0}, {"metricsExporter", "nodePort", 0}, {"metricsExporter", "selector", 0},
    {"metricsExporter", "tolerations", 0}, {"metricsExporter", "resource", 0}, {"metricsExporter", "hostNetwork", 0},
    {"metricsExporter", "podAnnotations", 0}, {"metricsExporter", "serviceAnnotations", 0},
    {"metricsExporter", "upgradePolicy", 0}, {"metricsExporter", "podResourceAPISocketPath", 0},
    {"metricsExporter", "config", ROLE_BIT(ROLE_EXPORTER)},
};
/* clang-format on */

/* Whether it asks for anything: defaults come with every object, and a switch rules its section. */
static bool is_meant(const struct tree *field)
{
    if (field->text || field->type == TREE_NULL)
        return field->text && !words_contain(WORDS("", "false"), field->text);
    if (tree_get(field, "enable") ||
        words_contain(WORDS("serviceMonitor", "testRunner", "configManager", "remediationWorkflow",
                            "metricsExporter"),
                      text_or(field->key, "")))
        return tree_true_at(field, "enable");
    TREE_FOR_EACH (child, field)
        if (is_meant(child))
            return true;
    return false;
}

static bool is_acted_on(const struct fleet *fleet, const struct tree *field)
{
    unsigned agents_roles = 0;
    FOR_EACH (operand, fleet->operands)
        agents_roles |= operand->is_berths ? operand->roles : 0;
    for (const struct field *known = FIELDS; known < FIELDS + COUNT_OF(FIELDS); known++)
        if (text_equal(known->section, field->parent->key) && text_equal(known->name, field->key))
            return !(known->lost_on_agent & agents_roles);
    return false;
}

struct verdict amd_fields_judge(struct pass *pass, const struct fleet *fleet)
{
    AUTO_VEC struct text_list ignored = {0};
    TREE_FOR_EACH (section, tree_get(fleet->object, "spec")) {
        if (text_equal(section->key, "selector") || !is_meant(section))
            continue;
        if (!words_contain(WORDS("devicePlugin", "metricsExporter"), section->key)) {
            VEC_PUSH(ignored, arena_printf(pass->arena, "spec.%s", section->key));
            continue;
        }
        TREE_FOR_EACH (field, section)
            if (is_meant(field) && !is_acted_on(fleet, field))
                VEC_PUSH(ignored,
                         arena_printf(pass->arena, "spec.%s.%s", section->key, field->key));
    }
    if (ignored.count == 0)
        return (struct verdict){false, "None", ""};
    return (struct verdict){true, "NotSupported",
                            arena_printf(pass->arena, "berth does not act on %s",
                                         text_list_join(pass->arena, &ignored, ignored.count))};
}
