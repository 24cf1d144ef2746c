/* berth's agent has been on the node, and says in a condition which stage fails. */
#include "explain/doctor/rule.h"

/* clang-format off */
static const struct {
    const char *reason;
    const struct rule *rule;
} CAUSES[] = {
    {"NoPCIDevice", &RULE_DEVICE_UNHEALTHY}, {"KernelModuleNotLoaded", &RULE_DRIVER_NOT_READY},
    {"DeviceNodesMissing", &RULE_DRIVER_NOT_READY}, {"DriverLibraryUnusable", &RULE_DRIVER_NOT_READY},
    {"RuntimeNotConfigured", &RULE_RUNTIME_NOT_CONFIGURED}, {"NotRegistered", &RULE_PLUGIN_FAILING},
    {"NotAllocatable", &RULE_DEVICE_UNHEALTHY},
};
/* clang-format on */

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const struct tree *condition = record_condition(node->record, AGENT_CONDITION);
    const char *message = text_or(tree_text_at(condition, "message"), "");
    const struct rule *rule = NULL;
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++)
        if (tree_is_at(condition, "reason", CAUSES[i].reason))
            rule = CAUSES[i].rule;

    /* A condition outlasts an agent that is removed. */
    if (!rule || node->offers)
        return NULL;
    const char *end = strstr(message, ". ");
    int length = (int)(end ? (size_t)(end - message) + 1 : strlen(message));
    struct finding *finding =
        report_open(doctor->report, rule->cause, SEVERITY_NODE, message,
                    doctor_text(doctor, "berth's agent offers no GPU. %.*s", length, message));
    finding->needs_victim =
        text_mentions_any(message, WORDS("let go of", "letting go of", "cordoned by hand"));
    finding_blame(finding, node->record->ref);
    finding_cite(finding, "%s has " AGENT_CONDITION "=False, for %s", node->record->ref,
                 inquiry_age(doctor->inquiry, tree_time_at(condition, "lastTransitionTime")));
    finding_advise(finding, "%s",
                   end ? end + strlen(". ") : "Run `berth agent --inspect` on the node.");
    return finding;
}

/* Its findings have the causes of other rules, which lead pods to them. */
const struct rule RULE_AGENT_VERDICT = {"", SEVERITY_NODE, .on_node = on_node};
