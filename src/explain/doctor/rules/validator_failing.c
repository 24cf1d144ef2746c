/* A stage of the NVIDIA operator's validator keeps failing, and the pods that wait for it with it.
 */
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"

#define SYMLINK_SWITCH "DISABLE_DEV_CHAR_SYMLINK_CREATION"
#define NO_LINKS "it cannot make the links under /dev/char, though the driver works"
#define SKIP_LINKS                                                                                 \
    "Set " SYMLINK_SWITCH                                                                          \
    "=true under spec.validator.driver.env of the ClusterPolicy (with Helm, "                      \
    "the value validator.driver.env)."

/* clang-format off */
static const struct symptom SYMPTOMS[] = {
    {"error creating symlink", NO_LINKS, SKIP_LINKS},
    {"Failed to create symlinks", NO_LINKS, SKIP_LINKS},
    {"system not yet initialized", "the NVSwitch fabric is not up",
     "Start nvidia-fabricmanager on the node, in exactly the driver's version."},
    {"driver version is insufficient", "the driver is older than the validator's CUDA",
     "Upgrade the driver, or use an operator release that suits it."},
    {"forward compatibility was attempted", "the driver is older than the validator's CUDA",
     "Upgrade the driver, or use an operator release that suits it."},
    {"busy or unavailable", "a card is busy, or in a mode that runs no CUDA",
     "On the node, check the cards' compute mode, and that each in MIG mode has instances."},
    {0},
};
/* clang-format on */

static const char *stage_of(const struct part *validator)
{
    const struct tree *container = clue_stuck_spec(validator->record);
    return text_or(container_variable(container, "COMPONENT"),
                   text_or(tree_text_at(container, "name"), "?"));
}

/* The CUDA and plugin stages run a test pod, and it is that pod's log that tells. */
static bool find_clue(struct doctor *doctor, const struct gpu_node *node,
                      const struct part *validator, struct clue *ret)
{
    if (clue_find(doctor, validator->record, SYMPTOMS, ret))
        return true;
    FOR_EACH (pod, doctor->records->of[KIND_POD]) {
        if (text_equal((*pod)->ns, validator->record->ns) &&
            !text_starts_with(text_or((*pod)->owner, ""), "DaemonSet/") &&
            tree_is_at(record_tree(*pod), "spec.nodeName", node->record->name) &&
            container_mentions(clue_stuck_spec(*pod), WORDS("validat")) &&
            clue_find(doctor, *pod, SYMPTOMS, ret))
            return true;
    }
    return false;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const struct part *validator = stack_part(node, ROLE_VALIDATOR);
    if (node->starting || !validator || validator->pod->ready)
        return NULL;
    const char *stage = stage_of(validator);
    if (text_mentions(stage, "plugin") && !node->offers)
        return NULL; /* it is only the messenger */

    struct clue clue;
    bool is_known = find_clue(doctor, node, validator, &clue);
    const char *meaning = is_known ? doctor_text(doctor, ": %s", clue.symptom->meaning) : "";
    struct finding *finding =
        doctor_open(doctor, doctor_text(doctor, "%s%s", stage, meaning),
                    "The GPU operator's validator fails at its %s stage%s.", stage, meaning);
    const struct record *policy = stack_operator(doctor, validator->record);
    finding_blame(finding, validator->record->ref);
    finding_blame(finding, validator->record->owner);
    finding_blame(finding, policy ? policy->ref : NULL);
    clue_cite(doctor, finding, validator->record, is_known ? &clue : NULL);
    if (!node->offers)
        finding_cite(finding, "the toolkit and the device plugin on %s wait for this stage",
                     node->record->name);

    finding_advise(finding, "%s",
                   is_known ? clue.symptom->advice : "Mend what the stage's log reports.");
    if (!is_known)
        stack_advise_logs(doctor, finding, validator->record);
    else if (policy && text_equal(clue.symptom->meaning, NO_LINKS))
        finding_command(finding, operand_set_variables(doctor->inquiry, policy, "validator.driver",
                                                       WORDS(SYMLINK_SWITCH, "true")));
    return finding;
}

const struct rule RULE_VALIDATOR_FAILING = {"validator-failing", SEVERITY_NODE, .on_node = on_node,
                                            .on_pod = stack_find_cause};
