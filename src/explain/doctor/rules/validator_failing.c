/* A stage of the NVIDIA operator's validator keeps failing, as do the pods that wait for it. */
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"

#define SYMLINK_SWITCH "DISABLE_DEV_CHAR_SYMLINK_CREATION"
#define NO_LINKS "it cannot make the links under /dev/char, though the driver works"
#define SKIP_LINKS                                                                                 \
    "Set " SYMLINK_SWITCH "=true under spec.validator.driver.env of the ClusterPolicy "            \
    "(with Helm, the value validator.driver.env)."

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
    {"no CUDA-capable device", "CUDA finds no card",
     "On the node, check that nvidia-smi lists the cards, and that each in MIG mode has instances."},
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
static const struct record *find_witness(const struct doctor *doctor, const struct gpu_node *node,
                                         const struct part *validator)
{
    const struct record *witness = NULL;
    FOR_EACH (resident, node->host->residents) {
        const struct pod *pod = resident->pod;
        const struct record *record = records_of(doctor->records, &pod->meta);
        if (pod->meta.ns == validator->pod->meta.ns && !symbol_is(pod->owner_kind, "DaemonSet") &&
            container_mentions(clue_stuck_spec(record), WORDS("validat")) &&
            (!witness || strcmp(record->key, witness->key) < 0))
            witness = record;
    }
    return witness ? witness : validator->record;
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
    const struct record *witness = find_witness(doctor, node, validator);
    bool is_known = clue_find(doctor, validator->record, SYMPTOMS, &clue) ||
                    clue_find(doctor, witness, SYMPTOMS, &clue);
    const char *meaning = is_known ? doctor_text(doctor, ": %s", clue.symptom->meaning) : "";
    struct finding *finding =
        doctor_open(doctor, doctor_text(doctor, "%s%s", stage, meaning),
                    "The GPU operator's validator fails at its %s stage%s.", stage, meaning);
    const struct record *policy = stack_operator(doctor, validator->record);
    finding_blame(finding, validator->record->ref);
    finding_blame(finding, validator->record->owner);
    finding_blame(finding, policy ? policy->ref : NULL);
    clue_cite(doctor, finding, is_known ? clue.pod : witness, is_known ? &clue : NULL);
    const struct part *plugin = stack_part(node, ROLE_PLUGIN);
    if (plugin && !plugin->pod->ready)
        finding_cite(finding, "the device plugin on %s waits for this stage", node->record->name);

    if (!is_known) {
        clue_advise(doctor, finding, witness, "Mend what the stage reports.");
        return finding;
    }
    finding_advise(finding, "%s", clue.symptom->advice);
    if (policy && text_equal(clue.symptom->meaning, NO_LINKS))
        finding_command(finding, operand_set_variables(doctor->inquiry, policy, "validator.driver",
                                                       WORDS(SYMLINK_SWITCH, "true")));
    return finding;
}

const struct rule RULE_VALIDATOR_FAILING = {"validator-failing", SEVERITY_NODE, .on_node = on_node,
                                            .on_pod = stack_find_cause};
