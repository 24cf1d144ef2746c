/* An admission webhook cannot be reached. One that fails closed stops pods from being made; one
 * that fails open lets them through without the change that they needed. */
#include "explain/doctor/rejection.h"
#include "explain/doctor/rule.h"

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

static struct finding *check_slipped(struct doctor *doctor, const struct pod *pod)
{
    struct hook hook = find_hook(doctor, routes_shares, pod);
    if (!symbol_is(pod->scheduler_name, DEFAULT_SCHEDULER) || !hook.configuration ||
        !fails_open(hook))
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

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    struct finding *finding = NULL;
    FOR_EACH (ask, patient->pod->shape->gpus.asks)
        if (!finding && !gpu_ask_is_whole(ask))
            finding = check_slipped(doctor, patient->pod);
    return finding ? finding : stack_find_cause(doctor, patient);
}

static bool blocks_for_good(struct doctor *doctor, struct hook hook, const void *context)
{
    (void)context;
    return !fails_open(hook) && takes_new_pods(hook) && lacks_service(doctor, hook);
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
}

const struct rule RULE_WEBHOOK_UNAVAILABLE = {"webhook-unavailable", SEVERITY_CLUSTER, NULL,
                                              on_shortfall,          on_pod,           on_cluster};
