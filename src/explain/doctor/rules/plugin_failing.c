/* The device plugin is on the node and offers nothing, for a reason that no other rule knows. */
#include "explain/doctor/rule.h"

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const struct part *plugin = stack_part(node, ROLE_PLUGIN);
    if (node->offers || node->starting || !plugin)
        return NULL;
    if (plugin->pod->ready && plugin->purpose.is_dra)
        return NULL; /* a DRA driver may be set to publish other devices only */

    struct finding *finding = doctor_open(
        doctor,
        doctor_text(doctor, "%s %d", text_or(plugin->record->owner, ""), plugin->pod->ready),
        "The device plugin %s.",
        plugin->pod->ready ? "runs, and has registered no GPU with the kubelet" : "does not start");
    stack_blame(doctor, finding, node, plugin->record);
    clue_cite(doctor, finding, plugin->record, NULL);
    clue_advise(doctor, finding, plugin->record,
                "Mend what it reports. If that is nothing, check that it mounts the kubelet's real "
                "device-plugins directory.");
    return finding;
}

const struct rule RULE_PLUGIN_FAILING = {"device-plugin-failing", SEVERITY_NODE, .on_node = on_node,
                                         .on_pod = stack_find_cause};
