#include "explain/doctor/stack.h"

#include <inttypes.h>

#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"
#include "explain/selection.h"

enum {
    RESTARTS_OF_A_FAULT = 4,
    MOST_CARDS_PRESUMED = 16, /* on a node that does not say */
};

static bool serves(struct purpose purpose, const struct maker *maker)
{
    return purpose.role != ROLE_NONE && (!purpose.maker || !maker || purpose.maker == maker);
}

static void find_components(struct doctor *doctor)
{
    FOR_EACH (record, doctor->records->of[KIND_DAEMON_SET]) {
        struct purpose purpose = purpose_of(record_at(*record, "spec.template"), (*record)->name);
        if (purpose.role != ROLE_NONE)
            VEC_PUSH(doctor->stack.components, (struct component){*record, purpose});
    }
}

static struct purpose purpose_of_pod(struct doctor *doctor, const struct pod *pod,
                                     const struct record *record)
{
    if (!pod->tied_to_node && !symbol_is(pod->owner_kind, "NodeModulesConfig")) {
        bool has_gpus = resources_accelerator(&pod->shape->resources);
        return (struct purpose){.role = has_gpus && !pod->ready ? ROLE_WORKLOAD : ROLE_NONE};
    }
    const char *key =
        doctor_text(doctor, "purpose %s",
                    symbol_is(pod->owner_kind, "DaemonSet") ? record->owner : record->ref);
    struct purpose *purpose = map_get(&doctor->memos, key);
    if (!purpose) {
        purpose = ARENA_NEW(doctor->arena, struct purpose);
        *purpose = purpose_of(record_tree(record), symbol_text(pod->owner_name));
        map_put(&doctor->memos, key, purpose);
    }
    return *purpose;
}

/* A finished pod is a witness only if its container could not be started, and lately. */
static bool is_witness(const struct doctor *doctor, const struct pod *pod,
                       const struct record *record, enum role role)
{
    if (role == ROLE_NONE || pod->succeeded || pod->meta.deleted_ms)
        return false;
    if (role != ROLE_WORKLOAD)
        return !pod->finished;
    const struct tree *status = clue_stuck_container(record);
    if (pod->finished)
        return tree_is_at(status, "state.terminated.reason", "StartError") &&
               !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(60));
    return !tree_at(status, "state.running") || clue_restarts(record) > 0;
}

static void index_parts(struct doctor *doctor, struct index *by_node)
{
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (!pod || !cluster_node(doctor->cluster, symbol_text(pod->node_name)))
            continue;
        if (pod->meta.deleted_ms && !pod->finished)
            VEC_PUSH(doctor->stack.terminating, pod);
        struct part part = {pod, *record, purpose_of_pod(doctor, pod, *record)};
        if (is_witness(doctor, pod, *record, part.purpose.role))
            index_add(by_node, pod->node_name->text,
                      arena_copy(doctor->arena, &part, 1, sizeof(part)));
    }
}

static bool selects_on_purpose(const struct tree *spec)
{
    TREE_FOR_EACH (label, tree_get(spec, "nodeSelector"))
        if (!text_mentions(label->key, "kubernetes.io/os") &&
            !text_mentions(label->key, "kubernetes.io/arch"))
            return true;
    return false;
}

static bool is_selected(const struct tree *spec, const struct gpu_node *node)
{
    TREE_FOR_EACH (label, tree_get(spec, "nodeSelector"))
        if (!label->key || !text_equal(record_label(node->record, label->key), label->text))
            return false;
    return selects_on_purpose(spec);
}

static bool hints_at_gpus(const struct node *node)
{
    FOR_EACH (label, node->meta.labels)
        if (!text_mentions(symbol_text(label->key), "hostname") &&
            !words_contain(WORDS("false", "off", "none"), symbol_text(label->value)) &&
            (text_mentions(symbol_text(label->key), "gpu") ||
             text_mentions(symbol_text(label->value), "gpu")))
            return true;
    FOR_EACH (taint, node->taints)
        if (text_mentions(symbol_text(taint->key), "gpu") ||
            text_mentions(symbol_text(taint->value), "gpu"))
            return true;
    return false;
}

/* The message of the agent's condition starts with the brand. */
static enum vendor vendor_of_verdict(const struct tree *verdict)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (text_starts_with(text_or(tree_text_at(verdict, "message"), ""), VENDORS[vendor].brand))
            return vendor;
    return VENDOR_NVIDIA;
}

static void identify(struct doctor *doctor, struct gpu_node *node)
{
    node->maker = maker_of_node(node->host->node);
    node->sign = node->maker ? maker_sign_on(doctor->arena, node->maker, node->host->node) : NULL;
    TREE_FOR_EACH (entry, record_at(node->record, "status.capacity")) {
        if (!node->maker && entry->key && (node->maker = maker_of_resource(entry->key)))
            node->sign = doctor_text(doctor, "%s in its capacity", entry->key);
    }
    const struct tree *verdict = record_condition(node->record, AGENT_CONDITION);
    if (!node->maker && verdict)
        node->maker = maker_of_resource(VENDORS[vendor_of_verdict(verdict)].count);
    FOR_EACH (component, doctor->stack.components) {
        if (!node->maker && component->purpose.role == ROLE_PLUGIN &&
            is_selected(record_at(component->record, "spec.template.spec"), node)) {
            node->maker = component->purpose.maker;
            node->sign = doctor_text(doctor, "the labels that %s selects", component->record->ref);
        }
    }
}

/* A plugin that selects no nodes runs on those without GPUs too, and complains there. So a node is
 * guessed to have them only if it hints so, or if no node is known to. */
static void guess(struct doctor *doctor, struct gpu_node *node, bool any_is_known)
{
    FOR_EACH (taint, node->host->node->taints)
        if (taint_marks_control_plane(taint))
            return;
    FOR_EACH (component, doctor->stack.components) {
        if (!node->maker && component->purpose.role == ROLE_PLUGIN &&
            (!any_is_known || hints_at_gpus(node->host->node))) {
            node->maker = component->purpose.maker;
            node->is_guess = true;
        }
    }
}

static bool is_starting(const struct doctor *doctor, const struct gpu_node *node)
{
    const struct part *driver = stack_part(node, ROLE_DRIVER);
    if (driver && !driver->pod->ready)
        return clue_restarts(driver->record) < 2 &&
               !doctor_is_older(doctor, driver->pod->meta.created_ms, MINUTES(15));

    int64_t ready_ms = tree_time_at(record_condition(node->record, "Ready"), "lastTransitionTime");
    bool is_recent = !doctor_is_older(doctor, node->record->created_ms, MINUTES(10)) ||
                     !doctor_is_older(doctor, ready_ms, MINUTES(5));
    FOR_EACH (part, node->parts) {
        if (part->purpose.role == ROLE_WORKLOAD)
            continue;
        if (!part->pod->ready && clue_restarts(part->record) >= RESTARTS_OF_A_FAULT)
            return false;
        is_recent |= !doctor_is_older(doctor, part->pod->meta.created_ms, MINUTES(5));
    }
    return is_recent;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    int order = COMPARE(a->purpose.role, b->purpose.role);
    return order ? order : strcmp(a->record->key, b->record->key);
}

static void add_parts(struct gpu_node *node, const struct bucket *parts)
{
    for (size_t i = 0; parts && i < parts->values.count; i++) {
        const struct part *part = parts->values.items[i];
        if (serves(part->purpose, node->maker))
            VEC_PUSH(node->parts, *part);
    }
    SORT(node->parts, compare_parts);
}

/* A node that is down, or is set aside for virtual machines, is not the stack's to answer for. */
static bool is_in_service(const struct record *node)
{
    const struct tree *ready = record_condition(node, "Ready");
    return (!ready || tree_true_at(ready, "status")) &&
           !record_at(node, "metadata.deletionTimestamp") &&
           !text_mentions(record_label(node, "nvidia.com/gpu.workload.config"), "vm-");
}

void stack_discover(struct doctor *doctor)
{
    SCOPED(index_free) struct index parts = {0};
    find_components(doctor);
    index_parts(doctor, &parts);

    AUTO_VEC VEC(struct gpu_node) nodes = {0};
    bool any_is_known = false;
    FOR_EACH (host, doctor->cluster->nodes) {
        struct gpu_node node = {*host, .record = records_of(doctor->records, &(*host)->node->meta)};
        node.offers =
            resources_accelerator(&(*host)->node->allocatable) || devices_published(doctor, *host);
        identify(doctor, &node);
        any_is_known |= node.maker || node.offers;
        if (is_in_service(node.record))
            VEC_PUSH(nodes, node);
    }
    FOR_EACH (node, nodes) {
        if (!node->offers)
            guess(doctor, node, any_is_known);
        if (!node->maker && !node->offers)
            continue;
        add_parts(node, index_get(&parts, node->host->name->text));
        node->starting = is_starting(doctor, node);
        VEC_PUSH(doctor->stack.nodes, *node);
    }
}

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
        TREE_FOR_EACH (label, serves(component->purpose, node->maker) ? selector : NULL)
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
            if (node->offers || node->finding || !serves(component->purpose, node->maker) ||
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
        int64_t free = host_free_amount(node->host, exam->device);
        return text_equal(node->resource, exam->device) &&
               (obstacles & OBSTACLE_GPUS_SICK ||
                wanted <= node->missing + (exam->gang.name ? free % exam->device_count : free));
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
