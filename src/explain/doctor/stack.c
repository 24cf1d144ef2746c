#include "explain/doctor/stack.h"

#include "explain/doctor/rule.h"
#include "explain/selection.h"

enum {
    MOST_CARDS_PRESUMED = 16, /* on a node that does not say */
};

void stack_free(struct stack *stack)
{
    FOR_EACH (node, stack->nodes)
        VEC_FREE(node->parts);
    VEC_FREE(stack->nodes);
    VEC_FREE(stack->components);
    VEC_FREE(stack->terminating);
}

const struct gpu_node *stack_node(const struct stack *stack, symbol name)
{
    FOR_EACH (node, stack->nodes)
        if (node->host->name == name)
            return node;
    return NULL;
}

const struct part *stack_part(const struct gpu_node *node, enum role role)
{
    const struct part *found = NULL;
    FOR_EACH (part, node->parts)
        if (part->purpose.role == role && (!found || (found->pod->ready && !part->pod->ready)))
            found = part;
    return found;
}

bool stack_find_clue(struct doctor *doctor, const struct gpu_node *node,
                     const struct symptom *symptoms, struct clue *ret)
{
    *ret = (struct clue){0};
    for (int pass = 0; pass < 2 && !ret->symptom; pass++) {
        FOR_EACH (part, node->parts) {
            enum role role = part->purpose.role;
            bool is_suspect = !part->pod->ready || (!node->offers && role == ROLE_PLUGIN);
            struct clue clue;
            if (is_suspect && role != ROLE_DISCOVERY && (role >= ROLE_HELPER) == (pass == 1) &&
                clue_find(doctor, part->record, symptoms, &clue) &&
                (!ret->symptom || clue.symptom < ret->symptom))
                *ret = clue;
        }
    }
    return ret->symptom;
}

const struct record *stack_operator(const struct doctor *doctor, const struct record *record)
{
    for (int steps = 0; record && steps < 3; steps++) {
        if (record->kind == KIND_CLUSTER_POLICY || record->kind == KIND_DEVICE_CONFIG)
            return record;
        record = records_get(doctor->records, record->owner);
    }
    return NULL;
}

void stack_blame(struct doctor *doctor, struct finding *finding, const struct gpu_node *node,
                 const struct record *pod)
{
    const struct record *manager = stack_operator(doctor, pod);
    finding_blame(finding, pod ? pod->ref : NULL);
    finding_blame(finding, node->record->ref);
    finding_blame(finding, manager ? manager->ref : NULL);
}

struct finding *stack_report_clue(struct doctor *doctor, const struct gpu_node *node,
                                  const struct clue *clue, const char *summary)
{
    const struct symptom *symptom = clue->symptom;
    struct finding *finding =
        doctor_open(doctor, symptom->meaning, "%s: %s.", summary, symptom->meaning);
    stack_blame(doctor, finding, node, clue->pod);
    clue_cite(doctor, finding, clue->pod, clue);
    finding_advise(finding, "%s", symptom->advice);
    FOR_EACH (part, node->parts) {
        struct clue own;
        if (part->purpose.role == ROLE_WORKLOAD && clue_find(doctor, part->record, symptom, &own))
            doctor_add_victim(doctor, finding, part->record);
    }
    return finding;
}

bool stack_upgrade_is_under_way(const struct record *node)
{
    return !words_contain(WORDS("", "upgrade-done", "upgrade-required"),
                          text_or(record_label(node, DRIVER_UPGRADE_LABEL), ""));
}

const char *stack_missing_module_label(const struct doctor *doctor, const struct gpu_node *node)
{
    FOR_EACH (component, doctor->stack.components) {
        const struct tree *selector =
            record_at(component->record, "spec.template.spec.nodeSelector");
        TREE_FOR_EACH (label, purpose_serves(component->purpose, node->maker) ? selector : NULL)
            if (text_mentions(label->key, "kmm.node.kubernetes.io/") &&
                !record_label(node->record, label->key))
                return label->key;
    }
    return NULL;
}

void stack_await(struct doctor *doctor, struct finding *finding, const struct record *daemon_set)
{
    FOR_EACH (component, doctor->stack.components) {
        if (component->record != daemon_set || component->purpose.role == ROLE_HELPER)
            continue;
        FOR_EACH (node, doctor->stack.nodes) {
            if (node->offers || node->finding || !purpose_serves(component->purpose, node->maker) ||
                stack_part(node, component->purpose.role))
                continue;
            node->finding = finding;
            finding_affect(finding, node->record->ref);
        }
    }
}

void stack_attach(struct doctor *doctor, const struct gpu_node *node)
{
    struct finding *finding = node->finding;
    finding->needs_victim |= node->is_guess && finding->is_new;
    finding_affect(finding, node->record->ref);
    FOR_EACH (part, node->parts) {
        if (part->purpose.role == ROLE_WORKLOAD && !node->offers)
            doctor_add_victim(doctor, finding, part->record);
        else if (!part->pod->ready && part->purpose.role != ROLE_WORKLOAD)
            finding_affect(finding, part->record->ref);
    }
    if (node->offers || !node->sign || !finding->is_new)
        return;
    const struct part *plugin = stack_part(node, ROLE_PLUGIN);
    const char *wanted = plugin && plugin->purpose.is_dra
                             ? "GPU through DRA"
                             : text_or(node->resource, node->maker->resource);
    finding_cite(finding, "%s has %s, but offers no %s", node->record->ref, node->sign, wanted);
    if (text_starts_with(node->sign, "label") &&
        !text_equal(finding->cause, RULE_PLUGIN_NOT_SCHEDULED.cause))
        finding_advise(finding, "Adding a label to the node by hand cannot help: labels only "
                                "describe it, and only a running plugin makes it offer GPUs.");
}

/* The stack itself labels a node, once it works. */
static bool lacks_only_stack_labels(const struct gpu_node *node, const struct pod *pod)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct label_misses misses = label_misses_find(&arena, &pod->shape->affinity, node->host->node);
    FOR_EACH (miss, misses)
        if (miss->found || node->offers ||
            maker_of_resource(symbol_text(miss->wanted.key)) != node->maker)
            return false;
    return misses.count > 0;
}

/* Those that are idle or sick; 0 unless its inventory has a sick one. There, allocatable counts
 * slots and says nothing of cards. */
static int64_t count_cards_once_mended(const struct host *host)
{
    int64_t sick = 0, idle = 0;
    FOR_EACH (card, host->node->inventory.cards)
        sick += !card->healthy;
    for (enum vendor vendor = 0; sick > 0 && vendor < VENDOR_COUNT; vendor++)
        idle += host_gpu_totals(host, vendor).idle_cards;
    return sick + idle;
}

bool stack_would_take(const struct gpu_node *node, const struct patient *patient)
{
    const struct examination *exam = patient->exam;
    if (!exam->device || exam->fits || exam->survey.objection.reason)
        return false;

    unsigned obstacles = exam->obstacles[node->host->position];
    if (obstacles & OBSTACLE_SELECTOR && lacks_only_stack_labels(node, exam->survey.pod))
        obstacles &= ~(unsigned)OBSTACLE_SELECTOR;
    if (!obstacles || obstacles & ~(unsigned)OBSTACLE_SUPPLY)
        return false;

    int64_t wanted = exam->device_count * GREATER(exam->gang.minimum - exam->gang.placed, 1);
    if (node->resource) {
        if (!text_equal(node->resource, exam->device))
            return false;
        int64_t cards = count_cards_once_mended(node->host);
        if (cards > 0)
            return obstacles & OBSTACLE_GPUS_SICK && exam->device_count <= cards;
        int64_t free = host_free_amount(node->host, exam->device);
        return wanted <= node->missing + (exam->gang.name ? free % exam->device_count : free);
    }

    const char *counted = record_label(node->record, "nvidia.com/gpu.count");
    int64_t cards;
    if (!counted || !text_to_int(counted, &cards) || !text_equal(exam->device, "nvidia.com/gpu"))
        cards = MOST_CARDS_PRESUMED;
    const struct maker *maker = maker_of_resource(exam->device);
    maker = maker ? maker : maker_named_in(exam->device);
    return obstacles & OBSTACLE_GPUS_NONE && (!maker || maker == node->maker) && wanted <= cards;
}

struct finding *stack_find_cause(struct doctor *doctor, struct patient *patient)
{
    FOR_EACH (node, doctor->stack.nodes)
        if (node->finding && text_equal(node->finding->cause, doctor->rule->cause) &&
            stack_would_take(node, patient))
            return node->finding;
    return NULL;
}
