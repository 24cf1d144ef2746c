/* An admission webhook cannot be reached. One that fails closed stops pods from being made; one
 * that fails open lets them through without the change that they needed. */
#include "explain/doctor/rejection.h"
#include "explain/doctor/rule.h"

/* berth's webhook puts this on a GPU pod that it has seen and left to the default scheduler. */

struct hook {
    const struct record *configuration; /* NULL if there is none */
    const struct tree *entry;
};

typedef bool hook_test(struct doctor *doctor, struct hook hook, const void *context);

static struct hook find_hook(struct doctor *doctor, hook_test *test, const void *context)
{
    for (enum kind kind = KIND_MUTATING_HOOKS; kind <= KIND_VALIDATING_HOOKS; kind++)
        FOR_EACH (configuration, doctor->records->of[kind])
            TREE_FOR_EACH (entry, record_at(*configuration, "webhooks"))
                if (test(doctor, (struct hook){*configuration, entry}, context))
                    return (struct hook){*configuration, entry};
    return (struct hook){0};
}

static bool takes_new_pods(struct hook hook)
{
    TREE_FOR_EACH (rule, tree_get(hook.entry, "rules")) {
        const struct tree *resources = tree_get(rule, "resources"),
                          *operations = tree_get(rule, "operations");
        const struct tree *groups = tree_get(rule, "apiGroups");
        if ((tree_lists(resources, "pods") || tree_lists(resources, "*")) &&
            (tree_lists(groups, "") || tree_lists(groups, "*")) &&
            (tree_lists(operations, "CREATE") || tree_lists(operations, "*")))
            return true;
    }
    return false;
}

static bool applies_to(struct doctor *doctor, struct hook hook, const struct pod *pod)
{
    struct catalog *catalog = &doctor->inquiry->cluster->catalog;
    const struct object *ns =
        cluster_get(doctor->cluster, KIND_NAMESPACE, symbol_text(pod->meta.ns));
    return takes_new_pods(hook) &&
           (!ns || selector_tree_matches(catalog, tree_get(hook.entry, "namespaceSelector"),
                                         ns->labels)) &&
           selector_tree_matches(catalog, tree_get(hook.entry, "objectSelector"), pod->meta.labels);
}

static bool fails_open(struct hook hook)
{
    return tree_is_at(hook.entry, "failurePolicy", "Ignore");
}

static const char *service_of(struct doctor *doctor, struct hook hook)
{
    const struct tree *service = tree_at(hook.entry, "clientConfig.service");
    return service ? ref_make(doctor->arena, KINDS[KIND_SERVICE].name,
                              text_or(tree_text_at(service, "namespace"), "default"),
                              text_or(tree_text_at(service, "name"), ""))
                   : NULL;
}

static bool lacks_service(struct doctor *doctor, struct hook hook)
{
    const char *service = service_of(doctor, hook);
    return service && doctor_sees_all(doctor, KIND_SERVICE, NULL) &&
           !records_get(doctor->records, service);
}

static bool lacks_endpoints(struct doctor *doctor, struct hook hook)
{
    const struct record *service = records_get(doctor->records, service_of(doctor, hook));
    if (!record_at(service, "spec.selector") || !doctor_sees_all(doctor, KIND_ENDPOINTS, NULL))
        return false;
    FOR_EACH (slice, doctor->records->of[KIND_ENDPOINTS]) {
        if (!text_equal((*slice)->ns, service->ns) ||
            !text_equal(record_label(*slice, "kubernetes.io/service-name"), service->name))
            continue;
        TREE_FOR_EACH (endpoint, record_at(*slice, "endpoints"))
            if (!tree_at(endpoint, "conditions.ready") ||
                tree_true_at(endpoint, "conditions.ready"))
                return false;
    }
    return true;
}

static bool is_named_in(struct doctor *doctor, struct hook hook, const void *complaint)
{
    return strstr(complaint,
                  doctor_text(doctor, "\"%s\"", text_or(tree_text_at(hook.entry, "name"), "")));
}

static bool refuses_all_like(struct doctor *doctor, struct hook hook, const void *pod)
{
    return !fails_open(hook) && applies_to(doctor, hook, pod) &&
           (lacks_service(doctor, hook) || lacks_endpoints(doctor, hook));
}

/* HAMi's and berth's send a pod that asks for a share to their scheduler. */
static bool routes_shares(struct doctor *doctor, struct hook hook, const void *pod)
{
    return hook.configuration->kind == KIND_MUTATING_HOOKS && applies_to(doctor, hook, pod) &&
           text_mentions_any(tree_text_at(hook.entry, "name"), WORDS("hami", "vgpu", "berth"));
}

static struct finding *report(struct doctor *doctor, struct hook hook, const char *complaint)
{
    const char *ref = hook.configuration->ref, *service = service_of(doctor, hook);
    struct finding *finding = doctor_open(
        doctor, ref, "The webhook %s %s.", text_or(tree_text_at(hook.entry, "name"), ref),
        fails_open(hook) ? "was not reached, and pods were let through unchanged"
                         : "cannot be reached, so pods are refused");
    finding_blame(finding, ref);
    if (complaint)
        finding_cite(finding, "%s", clue_clip(doctor->arena, complaint, complaint));

    if (lacks_service(doctor, hook)) {
        finding_cite(finding, "it calls %s, which does not exist", service);
        finding_advise(
            finding,
            "If its program was uninstalled, delete what is left; otherwise install it again.");
        finding_command(finding, kubectl_on(doctor->inquiry, "delete", ref));
    } else if (lacks_endpoints(doctor, hook)) {
        finding_blame(finding, service);
        finding_cite(finding, "it calls %s, which has no ready endpoint", service);
        finding_advise(finding, "Bring back the pods behind %s.", service);
    } else if (text_mentions_any(complaint, WORDS("x509", "certificate"))) {
        finding_advise(finding,
                       "Renew its certificate, and see that the configuration's caBundle matches.");
    } else if (!fails_open(hook)) {
        finding_advise(
            finding,
            "Let the API server reach its pods' port: check firewalls and network policies.");
    }
    return finding;
}

static struct finding *on_shortfall(struct doctor *doctor, const struct shortfall *shortfall)
{
    const char *complaint = shortfall->complaint;
    if (!complaint && shortfall->maker &&
        doctor_is_older(doctor, shortfall->maker->created_ms, MINUTES(2))) {
        const struct pod *pod =
            inquiry_imagine_as(doctor->inquiry, record_at(shortfall->maker, "spec.template"),
                               shortfall->owner.ns, "next");
        struct hook hook = find_hook(doctor, refuses_all_like, pod);
        return hook.configuration ? report(doctor, hook, NULL) : NULL;
    }
    if (!text_mentions(complaint, "failed calling webhook"))
        return NULL;
    struct hook hook = find_hook(doctor, is_named_in, complaint);
    if (hook.configuration)
        return report(doctor, hook, complaint);
    if (doctor_sees_all(doctor, KIND_MUTATING_HOOKS, NULL) &&
        doctor_sees_all(doctor, KIND_VALIDATING_HOOKS, NULL))
        return NULL; /* it has been removed since */

    struct finding *finding =
        doctor_open(doctor, "unseen", "A webhook cannot be reached, so pods are refused.");
    finding_blame(finding, shortfall->owner.ref);
    finding_cite(finding, "%s", clue_clip(doctor->arena, complaint, complaint));
    finding_advise(finding,
                   "Ask the cluster's administrator to mend or remove the webhook that is named.");
    return finding;
}

static bool is_unrouted(struct doctor *doctor, const struct pod *pod)
{
    return symbol_is(pod->scheduler_name, DEFAULT_SCHEDULER) &&
           !tree_get(record_at(records_of(doctor->records, &pod->meta), "metadata.annotations"),
                     NOT_ROUTED_ANNOTATION);
}

static struct finding *check_slipped(struct doctor *doctor, const struct pod *pod)
{
    struct hook hook = find_hook(doctor, routes_shares, pod);
    if (!hook.configuration || !fails_open(hook) || !is_unrouted(doctor, pod))
        return NULL;
    const char *ref = records_of(doctor->records, &pod->meta)->ref;
    struct finding *finding = report(doctor, hook, NULL);
    finding_blame(finding, ref);
    finding_cite(finding, "%s matches it, and still has schedulerName " DEFAULT_SCHEDULER, ref);
    finding_advise(
        finding,
        "Once the webhook answers, have the pods made anew: a pod's scheduler cannot be changed.");
    finding_command(finding, kubectl_on(doctor->inquiry, "delete", ref));
    return finding;
}

static bool asks_share(const struct pod *pod)
{
    FOR_EACH (ask, pod->shape->gpus.asks)
        if (!gpu_ask_is_whole(ask))
            return true;
    return false;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    struct finding *finding = asks_share(patient->pod) ? check_slipped(doctor, patient->pod) : NULL;
    return finding ? finding : stack_find_cause(doctor, patient);
}

static bool blocks_for_good(struct doctor *doctor, struct hook hook, const void *context)
{
    (void)context;
    return !fails_open(hook) && takes_new_pods(hook) && lacks_service(doctor, hook);
}

/* berth's takes whole cards too. A pod that is older than it has not slipped past it. */
static bool should_have_routed(struct doctor *doctor, struct hook hook, const void *context)
{
    const struct pod *pod = context;
    return text_mentions(tree_text_at(hook.entry, "name"), "berth") && fails_open(hook) &&
           pod->meta.created_ms > 0 && pod->meta.created_ms >= hook.configuration->created_ms &&
           routes_shares(doctor, hook, pod);
}

/* For a pod that is not stuck because of it. */
static struct finding *notice_slipped(struct doctor *doctor, struct hook hook, const char *ref)
{
    struct finding *finding = doctor_open(
        doctor, "slipped", "GPU pods slipped past the webhook %s, so berth does not place them.",
        tree_text_at(hook.entry, "name"));
    finding->severity = SEVERITY_NOTICE;
    finding_blame(finding, hook.configuration->ref);
    finding_cite(finding, "%s matches it, and still has schedulerName " DEFAULT_SCHEDULER, ref);
    finding_advise(finding, "Those that run can stay. For berth to place one, see that the webhook "
                            "answers, and have the pod made anew.");
    return finding;
}

/* on_pod sees neither bound pods nor those that an earlier rule has taken or excused. */
static void note_slipped(struct doctor *doctor, const struct record *record)
{
    const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, record->key);
    if (!pod || pod->finished || pod->meta.deleted_ms || pod->shape->gpus.asks.count == 0 ||
        symbol_is(pod->owner_kind, "Node"))
        return;
    struct hook hook = find_hook(doctor, should_have_routed, pod);
    const struct finding *known = report_find_affecting(doctor->report, record->ref);
    if (!hook.configuration || !is_unrouted(doctor, pod) ||
        (known && text_equal(known->cause, doctor->rule->cause)))
        return;

    struct finding *finding =
        !pod->node_name && asks_share(pod) ? check_slipped(doctor, pod) : NULL;
    doctor_add_victim(doctor, finding ? finding : notice_slipped(doctor, hook, record->ref),
                      record);
}

static void on_cluster(struct doctor *doctor)
{
    struct hook hook = find_hook(doctor, blocks_for_good, NULL);
    if (hook.configuration)
        report(doctor, hook, NULL);

    /* HAMi's plugin fails a pod that its scheduler has not seen. */
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        const struct host *host = pod && pod->finished && pod->shape->wants_gpus
                                      ? cluster_node(doctor->cluster, symbol_text(pod->node_name))
                                      : NULL;
        if (!host || host->node->inventory.modes[VENDOR_NVIDIA] != GPUS_UNDER_HAMI ||
            !rejection_still_matters(doctor, pod))
            continue;
        struct finding *finding = check_slipped(doctor, pod);
        if (finding)
            doctor_add_victim(doctor, finding, *record);
    }
    FOR_EACH (record, doctor->records->of[KIND_POD])
        note_slipped(doctor, *record);
}

const struct rule RULE_WEBHOOK_UNAVAILABLE = {"webhook-unavailable", SEVERITY_CLUSTER, NULL,
                                              on_shortfall,          on_pod,           on_cluster};
