/* A node is being emptied, and a PodDisruptionBudget allows no eviction of a pod that is on it. */
#include <inttypes.h>

#include "explain/doctor/rule.h"
#include "model/budget.h"

static const struct symptom REFUSAL[] = {{.words = "disruption budget"}, {0}};

/* What shows that something is evicting the node's pods, or NULL. */
static const char *find_drain(struct doctor *doctor, const struct host *host, bool *ret_gpus_only)
{
    const struct record *node = records_of(doctor->records, &host->node->meta);
    const char *state = record_label(node, DRIVER_UPGRADE_LABEL);
    *ret_gpus_only = text_equal(state, "pod-deletion-required");
    if (words_contain(WORDS("pod-deletion-required", "drain-required"), state) ||
        (host->node->cordoned &&
         words_contain(WORDS("upgrade-failed", "pod-restart-required"), state)))
        return doctor_text(doctor, "its driver upgrade is at %s", state);
    FOR_EACH (taint, host->node->taints)
        if (text_mentions_any(symbol_text(taint->key),
                              WORDS("ToBeDeleted", "karpenter.sh/disrupt", "driver-upgrade")))
            return doctor_text(doctor, "it has the taint %s", symbol_text(taint->key));
    const char *wanted = record_annotation(node, "machineconfiguration.openshift.io/desiredDrain");
    if (text_starts_with(text_or(wanted, ""), "drain") &&
        !text_equal(wanted,
                    record_annotation(node, "machineconfiguration.openshift.io/lastAppliedDrain")))
        return "the machine config operator is draining it";
    const struct record_list *events = records_events(doctor->records, node->ref);
    FOR_EACH (event, *events)
        if (host->node->cordoned &&
            text_mentions_any(event_message(*event), WORDS("drain", "evict")))
            return event_message(*event);
    return NULL;
}

/* It allows none only until a pod that is starting is ready. */
static bool is_recovering(const struct doctor *doctor, const struct budget *budget)
{
    MAP_FOR_EACH (const struct pod, pod, &doctor->cluster->objects[KIND_POD])
        if (pod_is_resident(pod) && !pod->ready && budget_covers(budget, &pod->meta) &&
            !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(10)))
            return true;
    return false;
}

static void list_budgets(const struct doctor *doctor, const struct pod *pod,
                         struct record_list *budgets)
{
    FOR_EACH (record, doctor->records->of[KIND_BUDGET]) {
        const struct budget *budget = cluster_get(doctor->cluster, KIND_BUDGET, (*record)->key);
        if (budget && budget_covers(budget, &pod->meta))
            VEC_PUSH(*budgets, *record);
    }
}

/* The API server also refuses to evict a pod that two budgets cover. */
static bool is_protected(const struct doctor *doctor, const struct pod *pod)
{
    AUTO_VEC struct record_list budgets = {0};
    list_budgets(doctor, pod, &budgets);
    if (budgets.count != 1)
        return budgets.count > 1;
    const struct budget *budget = cluster_get(doctor->cluster, KIND_BUDGET, budgets.items[0]->key);
    return budget_allowance(budget, &doctor->cluster->objects[KIND_POD], &(struct map){0}) <= 0 &&
           !is_recovering(doctor, budget);
}

static bool is_evictable(const struct pod *pod)
{
    return !pod->tied_to_node && !pod->meta.deleted_ms;
}

/* A cordon alone is no drain; but a drain leaves only what it may not evict. */
static bool has_only_protected_pods(const struct doctor *doctor, const struct host *host)
{
    FOR_EACH (resident, host->residents)
        if (is_evictable(resident->pod) && !is_protected(doctor, resident->pod))
            return false;
    return true;
}

static void cite_operator_log(struct doctor *doctor, struct finding *finding)
{
    FOR_EACH (workload, doctor->records->of[KIND_DEPLOYMENT]) {
        const struct tree *container =
            tree_first(record_at(*workload, "spec.template.spec.containers"));
        AUTO_VEC struct record_list pods = {0};
        if (text_mentions(tree_text_at(container, "image"), "gpu-operator"))
            owner_list_pods(doctor->records, *workload, &pods);
        struct clue clue;
        FOR_EACH (pod, pods)
            if (clue_find(doctor, *pod, REFUSAL, &clue))
                finding_cite(finding, "%s: %s", clue.source, clue.line);
    }
}

static struct finding *report_overlap(struct doctor *doctor, const struct pod *pod,
                                      const struct record_list *budgets)
{
    struct finding *finding =
        doctor_open(doctor, budgets->items[0]->ref,
                    "Several budgets cover the same pods, so no eviction of them is accepted.");
    FOR_EACH (budget, *budgets) {
        finding_blame(finding, (*budget)->ref);
        finding_cite(finding, "%s covers %s", (*budget)->ref, pod->meta.key);
    }
    finding_advise(finding, "Keep one of them, or narrow their selectors.");
    return finding;
}

static struct finding *report_spent(struct doctor *doctor, const struct pod *pod,
                                    const struct record *record)
{
    struct owner owner = inquiry_owner(doctor->inquiry, pod);
    struct finding *finding = doctor_open(
        doctor, record->ref, "%s allows no eviction, so a node cannot be drained.", record->ref);
    finding_blame(finding, record->ref);
    finding_cite(finding,
                 "%s is still there; the budget has %" PRId64 " healthy of the %" PRId64
                 " that it needs",
                 pod->meta.key, tree_int_at(record_tree(record), "status.currentHealthy", 0),
                 tree_int_at(record_tree(record), "status.desiredHealthy", 0));

    if (tree_int_at(record_tree(record), "spec.minAvailable", 0) > 0 &&
        record_at(owner.record, "spec.replicas")) {
        finding_advise(finding, "Add a replica, if there is room for one elsewhere.");
        finding_command(
            finding,
            doctor_text(
                doctor, "%s --replicas=%" PRId64, kubectl_on(doctor->inquiry, "scale", owner.ref),
                LESSER(tree_int_at(record_tree(owner.record), "spec.replicas", 1), INT32_MAX) + 1));
    }
    finding_advise(finding, "%s the budget allow one pod to be down.",
                   finding->fix.count ? "Or let" : "Let");
    finding_command(finding,
                    kubectl_patch(doctor->inquiry, record->ref, "merge",
                                  "{\"spec\":{\"minAvailable\":null,\"maxUnavailable\":1}}"));
    return finding;
}

static struct finding *report(struct doctor *doctor, const struct host *host, const char *drain,
                              const struct pod *pod)
{
    AUTO_VEC struct record_list budgets = {0};
    list_budgets(doctor, pod, &budgets);
    assert(budgets.count > 0);
    struct finding *finding = budgets.count > 1 ? report_overlap(doctor, pod, &budgets)
                                                : report_spent(doctor, pod, budgets.items[0]);
    const struct record *node = records_of(doctor->records, &host->node->meta);
    finding_affect(finding, node->ref);
    finding_affect(finding, records_of(doctor->records, &pod->meta)->ref);
    finding_cite(finding, "%s is being drained: %s", node->ref, drain);
    if (finding->is_new && record_label(node, DRIVER_UPGRADE_LABEL))
        cite_operator_log(doctor, finding);
    return finding;
}

static struct finding *check_host(struct doctor *doctor, const struct host *host)
{
    bool gpus_only = false;
    const char *drain =
        doctor->records->of[KIND_BUDGET].count > 0 ? find_drain(doctor, host, &gpus_only) : NULL;
    if (!drain && (!host->node->cordoned || !has_only_protected_pods(doctor, host)))
        return NULL;

    AUTO_VEC struct pod_list pods = {0};
    FOR_EACH (resident, host->residents)
        if (is_evictable(resident->pod) &&
            !(drain && gpus_only && !resident->pod->shape->wants_gpus))
            VEC_PUSH(pods, resident->pod);
    SORT(pods, object_compare_keys);

    struct finding *finding = NULL;
    FOR_EACH (pod, pods)
        if (is_protected(doctor, *pod))
            finding =
                report(doctor, host,
                       text_or(drain, "it is cordoned, and only protected pods are left"), *pod);
    return finding;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    struct finding *finding = check_host(doctor, node->host);
    const struct part *driver = stack_part(node, ROLE_DRIVER);
    struct clue clue;
    if (finding && driver && !driver->pod->ready &&
        clue_find(doctor, driver->record, REFUSAL, &clue))
        clue_cite(doctor, finding, driver->record, &clue);
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    FOR_EACH (node, doctor->stack.nodes) {
        unsigned obstacles = patient->exam->obstacles && !patient->exam->survey.objection.reason
                                 ? patient->exam->obstacles[node->host->position]
                                 : 0;
        if (node->finding && text_equal(node->finding->cause, doctor->rule->cause) &&
            !patient->exam->fits &&
            (obstacles & ~(unsigned)(OBSTACLE_GPUS_BUSY | OBSTACLE_GPUS_NONE)) == OBSTACLE_CORDON)
            return node->finding;
    }
    return NULL;
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (host, doctor->cluster->nodes)
        if (!stack_node(&doctor->stack, (*host)->name))
            check_host(doctor, *host);
}

const struct rule RULE_PDB_BLOCKS_DRAIN = {"pdb-blocks-drain", SEVERITY_NODE, .on_node = on_node,
                                           .on_pod = on_pod, .on_cluster = on_cluster};
