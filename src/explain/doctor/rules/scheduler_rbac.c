/* The pod's scheduler runs, but lacks a right. kube-scheduler and its kin bind nothing until they
 * have listed every kind that they watch, and each release watches more. */
#include "explain/doctor/rights.h"
#include "explain/doctor/rule.h"
#include "explain/doctor/schedulers.h"
#include "format/json_writer.h"
#include "format/rbac.h"

#define READ "list,get,watch"

/* clang-format off */
static const struct {
    int since_minor; /* of kube-scheduler; 0 for any scheduler at all */
    struct right right;
} NEEDS[] = {
    {0, {"", "pods", READ}}, {0, {"", "nodes", READ}},
    {1, {"", "namespaces", READ}}, {1, {"", "services", READ}},
    {1, {"", "replicationcontrollers", READ}}, {1, {"", "persistentvolumes", READ}},
    {1, {"", "persistentvolumeclaims", READ}}, {1, {"apps", "replicasets", READ}},
    {1, {"apps", "statefulsets", READ}}, {1, {"policy", "poddisruptionbudgets", READ}},
    {1, {"storage.k8s.io", "storageclasses", READ}}, {1, {"storage.k8s.io", "csinodes", READ}},
    {1, {"storage.k8s.io", "csidrivers", READ}},
    {1, {"storage.k8s.io", "csistoragecapacities", READ}},
    {32, {"storage.k8s.io", "volumeattachments", READ}},
    {34, {"resource.k8s.io", "resourceclaims", READ}},
    {34, {"resource.k8s.io", "resourceslices", READ}},
    {34, {"resource.k8s.io", "deviceclasses", READ}},
};
/* clang-format on */

struct gaps {
    VEC(struct right) rights;
    const char *source, *line; /* of the last refusal seen */
};

/* kube-scheduler is tagged v1.N, and scheduler-plugins v0.N. */
static int minor_version(const struct tree *container)
{
    const char *tag = strrchr(text_or(tree_text_at(container, "image"), ""), ':');
    if (!container_mentions(container, WORDS("kube-scheduler")))
        return 0;
    bool is_numbered = tag && (text_starts_with(tag, ":v1.") || text_starts_with(tag, ":v0."));
    return is_numbered ? (int)GREATER(LESSER(strtol(tag + 4, NULL, 10), 99), 1) : 1;
}

static void add_gap(struct gaps *gaps, struct right right)
{
    FOR_EACH (known, gaps->rights)
        if (text_equal(known->group, right.group) && text_equal(known->resource, right.resource))
            return;
    VEC_PUSH(gaps->rights, right);
}

/* A scheduler works without events and ConfigMaps, and an old line may have been mended since. */
static void add_refusals(struct doctor *doctor, struct gaps *gaps,
                         const struct service_account *account, const char *source,
                         const char *text)
{
    struct right right;
    for (const char *at = text; (at = right_find_refused(doctor->arena, at, &right)); at++) {
        if (words_contain(WORDS("events", "configmaps"), right.resource) ||
            service_account_may(doctor->records, account, right))
            continue;
        if (text_equal(right.resource, "leases"))
            right.verbs = "get,create,update";
        else if (words_contain(WORDS("list", "watch"), right.verbs))
            right.verbs = READ;
        add_gap(gaps, right);
        gaps->source = source;
        gaps->line = clue_clip(doctor->arena, text, at);
    }
}

static void read_log(struct doctor *doctor, struct gaps *gaps, const struct server *server,
                     const struct service_account *account)
{
    TREE_FOR_EACH (container, record_at(server->pod, "spec.containers")) {
        const char *name = text_or(tree_text_at(container, "name"), "");
        add_refusals(doctor, gaps, account, doctor_text(doctor, "log of %s", name),
                     clue_read_logs(doctor, server->pod, name));
    }
}

static const char *rules_patch(struct doctor *doctor, const struct gaps *gaps)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct json_writer json = {.out = &out};
    json_begin_array(&json, NULL);
    FOR_EACH (right, gaps->rights) {
        struct right each = *right;
        struct texts verbs = text_split(
            doctor->arena, text_equal(each.verbs, READ) ? "get,list,watch" : each.verbs, ',');
        json_begin_object(&json, NULL);
        json_string(&json, "op", "add");
        json_string(&json, "path", "/rules/-");
        json_begin_object(&json, "value");
        json_strings(&json, "apiGroups", &(struct text_list){&each.group, .count = 1});
        json_strings(&json, "resources", &(struct text_list){&each.resource, .count = 1});
        json_strings(&json, "verbs", &(struct text_list){verbs.items, .count = verbs.count});
        json_end_object(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    return arena_strdup(doctor->arena, out.bytes);
}

/* The account has no binding, and one names its namesake in another namespace. */
static bool explain_misbinding(struct doctor *doctor, struct finding *finding,
                               const struct service_account *account)
{
    FOR_EACH (binding, doctor->records->of[KIND_CLUSTER_BINDING]) {
        const struct tree *subject =
            tree_find(record_at(*binding, "subjects"), "name", account->name);
        const char *ns = tree_text_at(subject, "namespace");
        if (!ns || account->is_known || text_equal(ns, account->ns) ||
            text_equal(account->name, "default"))
            continue;
        finding_blame(finding, (*binding)->ref);
        finding_cite(finding, "%s names %s in the namespace %s", (*binding)->ref, account->name,
                     ns);
        finding_advise(finding, "In %s, change that subject's namespace to %s.", (*binding)->ref,
                       account->ns);
    }
    return finding->fix.count > 0;
}

static struct finding *report(struct doctor *doctor, const struct server *server,
                              const struct service_account *account, const struct gaps *gaps)
{
    const char *who = ref_make(doctor->arena, "ServiceAccount", account->ns, account->name);
    struct finding *finding = doctor_open(
        doctor, who, "The scheduler %s lacks rights to %s%s, and binds nothing without them.",
        server->workload->key, gaps->rights.items[0].resource,
        gaps->rights.count > 1 ? " and more" : "");
    const struct record *own_role = NULL;
    FOR_EACH (binding, account->bindings) {
        const char *name = text_or(record_text(*binding, "roleRef.name"), "");
        if (text_starts_with(name, "system:") || own_role)
            continue; /* the API server resets those */
        own_role = records_find(doctor->records, KIND_CLUSTER_ROLE, "", name);
        finding_blame(finding, ref_make(doctor->arena, KINDS[KIND_CLUSTER_ROLE].name, "", name));
        finding_blame(finding, (*binding)->ref);
    }
    finding_blame(finding, who);
    finding_affect(finding, server->workload->ref);
    if (gaps->line)
        finding_cite(finding, "%s: %s", gaps->source, gaps->line);

    if (explain_misbinding(doctor, finding, account))
        return finding;
    FOR_EACH (right, gaps->rights) {
        if (account->is_known)
            finding_cite(finding, "no ClusterRole bound to %s lets it %.*s %s", who,
                         (int)strcspn(right->verbs, ","), right->verbs, right->resource);
        finding_advise(finding, "In %s, %s.",
                       own_role ? own_role->ref
                                : doctor_text(doctor, "a ClusterRole bound to %s", who),
                       rbac_advise(right->group, right->resource,
                                   text_equal(right->verbs, READ) ? "get,list,watch" : right->verbs)
                           .text);
    }
    if (own_role && !record_at(own_role, "aggregationRule"))
        finding_command(finding, kubectl_patch(doctor->inquiry, own_role->ref, "json",
                                               rules_patch(doctor, gaps)));
    return finding;
}

static struct finding *check_server(struct doctor *doctor, const struct server *server,
                                    const char *complaint)
{
    SCOPED(service_account_free)
    struct service_account account =
        service_account_load(doctor->records, server->workload->ns,
                             text_or(tree_text_at(server->spec, "serviceAccountName"), "default"));
    struct gaps gaps = {0};
    add_refusals(doctor, &gaps, &account, "the pod's condition", complaint);
    read_log(doctor, &gaps, server, &account);
    for (size_t i = 0; i < COUNT_OF(NEEDS) && account.is_known && !complaint; i++)
        if (NEEDS[i].since_minor <= minor_version(server->container) &&
            !service_account_may(doctor->records, &account, NEEDS[i].right))
            add_gap(&gaps, NEEDS[i].right);

    struct finding *finding =
        gaps.rights.count > 0 ? report(doctor, server, &account, &gaps) : NULL;
    VEC_FREE(gaps.rights);
    return finding;
}

/* berth says in the pod's condition which rule it needs. */
static struct finding *check_own_advice(struct doctor *doctor, const struct patient *patient)
{
    const char *advice =
        patient->complaint ? strstr(patient->complaint, "add the RBAC rule") : NULL;
    if (!advice)
        return NULL;
    const struct server *server = schedulers_find(doctor, patient->pod->scheduler_name->text);
    struct finding *finding =
        doctor_open(doctor, advice, "The scheduler %s lacks a right that these pods depend on.",
                    patient->pod->scheduler_name->text);
    finding_blame(finding, server->workload
                               ? ref_make(doctor->arena, "ServiceAccount", server->workload->ns,
                                          text_or(tree_text_at(server->spec, "serviceAccountName"),
                                                  "default"))
                               : patient->record->ref);
    finding_cite(finding, "%s", patient->complaint);
    finding_advise(finding, "In its ClusterRole, %s.", advice);
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    struct finding *finding = check_own_advice(doctor, patient);
    if (finding || (patient->complaint && !patient->exam->fits &&
                    !text_mentions(patient->complaint, "forbidden")))
        return finding;
    const struct server *server = schedulers_find(doctor, patient->pod->scheduler_name->text);
    if (!server->workload)
        return NULL;

    const char *key = doctor_text(doctor, "rights of %s, %s", server->workload->ref,
                                  text_or(patient->complaint, ""));
    struct finding **known = map_get(&doctor->memos, key);
    if (!known) {
        finding = check_server(doctor, server, patient->complaint);
        known = arena_copy(doctor->arena, &finding, 1, sizeof(finding));
        map_put(&doctor->memos, key, known);
    }
    return *known;
}

const struct rule RULE_SCHEDULER_RBAC = {"scheduler-rbac", SEVERITY_CLUSTER, .on_pod = on_pod};
