/* Which nodes have GPUs, and which pods and DaemonSets make up their stack. */
#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"

enum {
    RESTARTS_OF_A_FAULT = 4
};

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
        if (purpose_serves(part->purpose, node->maker))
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
