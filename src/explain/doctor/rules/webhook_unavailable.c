/* An admission webhook cannot be reached. One that fails closed stops pods from being made; one
 * that fails open lets them through without the change that they needed. berth's passes over a
 * namespace that has not opted in, to the same effect. */
#include "explain/doctor/hooks.h"
#include "explain/doctor/rejection.h"
#include "explain/doctor/rule.h"
#include "explain/own.h"

#define OPT_IN_KEY "berth.dev/webhook"
#define OPT_IN_VALUE "enabled"

static bool is_named_in(struct doctor *doctor, struct hook hook, const void *complaint)
{
    return strstr(complaint,
                  doctor_text(doctor, "\"%s\"", text_or(tree_text_at(hook.entry, "name"), "")));
}

static bool refuses_all_like(struct doctor *doctor, struct hook hook, const void *pod)
{
    return !hook_fails_open(hook) && hook_applies_to(doctor, hook, pod) &&
           (hook_lacks_service(doctor, hook) || hook_lacks_endpoints(doctor, hook));
}

/* HAMi's and berth's send a pod that asks for a share to their scheduler. */
static bool routes_shares(struct doctor *doctor, struct hook hook, const void *pod)
{
    const char *name = tree_text_at(hook.entry, "name");
    return hook.configuration->kind == KIND_MUTATING_HOOKS && hook_applies_to(doctor, hook, pod) &&
           text_mentions_any(name, WORDS("hami", "vgpu", "berth")) &&
           !text_ends_with(name, ".identity.berth.dev");
}

static struct finding *report(struct doctor *doctor, struct hook hook, const char *complaint)
{
    const char *ref = hook.configuration->ref, *service = hook_service(doctor, hook);
    struct finding *finding = doctor_open(
        doctor, ref, "The webhook %s %s.", text_or(tree_text_at(hook.entry, "name"), ref),
        hook_fails_open(hook) ? "was not reached, and pods were let through unchanged"
                              : "cannot be reached, so pods are refused");
    finding_blame(finding, ref);
    if (complaint)
        finding_cite(finding, "%s", clue_clip(doctor->arena, complaint, complaint));

    if (hook_lacks_service(doctor, hook)) {
        finding_cite(finding, "it calls %s, which does not exist", service);
        finding_advise(
            finding,
            "If its program was uninstalled, delete what is left; otherwise install it again.");
        finding_command(finding, kubectl_on(doctor->inquiry, "delete", ref));
    } else if (hook_lacks_endpoints(doctor, hook)) {
        finding_blame(finding, service);
        finding_cite(finding, "it calls %s, which has no ready endpoint", service);
        finding_advise(finding, "Bring back the pods behind %s.", service);
    } else if (text_mentions_any(complaint, WORDS("x509", "certificate"))) {
        finding_advise(finding,
                       "Renew its certificate, and see that the configuration's caBundle matches.");
    } else if (!hook_fails_open(hook)) {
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
        struct hook hook = hook_find(doctor, refuses_all_like, pod);
        return hook.configuration ? report(doctor, hook, NULL) : NULL;
    }
    if (!complaint || !text_mentions(complaint, "failed calling webhook"))
        return NULL;
    struct hook hook = hook_find(doctor, is_named_in, complaint);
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

/* As berth's chart has it by default. */
static bool needs_opt_in(struct hook hook)
{
    const struct tree *selector = tree_get(hook.entry, "namespaceSelector");
    const struct tree *label = tree_get(tree_get(selector, "matchLabels"), OPT_IN_KEY);
    TREE_FOR_EACH (term, tree_get(selector, "matchExpressions"))
        if (tree_is_at(term, "key", OPT_IN_KEY) && tree_is_at(term, "operator", "In") &&
            tree_lists(tree_get(term, "values"), OPT_IN_VALUE))
            return true;
    return label && text_equal(label->text, OPT_IN_VALUE);
}

/* Whether that label on its namespace is all that the pod lacks. */
static bool awaits_opt_in(struct doctor *doctor, struct hook hook, const void *context)
{
    const struct pod *pod = context;
    const struct record *ns =
        records_find(doctor->records, KIND_NAMESPACE, "", symbol_text(pod->meta.ns));
    if (!ns || !needs_opt_in(hook))
        return false;

    struct catalog *catalog = &doctor->inquiry->cluster->catalog;
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *labelled = tree_copy(&arena, record_tree(ns));
    tree_set_text(&arena, tree_ensure_at(&arena, labelled, "metadata.labels"), OPT_IN_KEY,
                  OPT_IN_VALUE);
    AUTO(object_release)
    const struct object *opted = object_decode(catalog, KIND_NAMESPACE, labelled);
    return hook_selects(doctor, hook, opted, pod);
}

static struct finding *check_opt_in(struct doctor *doctor, const struct pod *pod)
{
    if (!is_unrouted(doctor, pod) || !hook_find(doctor, awaits_opt_in, pod).configuration)
        return NULL;
    const struct record *ns =
        records_find(doctor->records, KIND_NAMESPACE, "", symbol_text(pod->meta.ns));
    const char *ref = records_of(doctor->records, &pod->meta)->ref;
    struct finding *finding =
        doctor_open(doctor, ns->ref,
                    "The namespace %s has not opted in to berth's webhook, so its shares are left "
                    "to a scheduler that cannot place them.",
                    ns->name);
    finding->severity = SEVERITY_WORKLOAD;
    finding_blame(finding, ns->ref);
    finding_cite(finding, "%s lacks the label " OPT_IN_KEY "=" OPT_IN_VALUE, ns->ref);
    finding_cite(finding, "%s asks for a share, and has schedulerName " DEFAULT_SCHEDULER, ref);
    finding_advise(finding, "Label the namespace.");
    finding_command(finding,
                    kubectl_with(doctor->inquiry,
                                 record_label(ns, OPT_IN_KEY) ? "label --overwrite" : "label",
                                 ns->ref, OPT_IN_KEY "=" OPT_IN_VALUE));
    finding_advise(finding, "Then have the pods made anew: a pod's scheduler cannot be changed.");
    finding_command(finding, kubectl_on(doctor->inquiry, "delete", ref));
    return finding;
}

static struct finding *check_slipped(struct doctor *doctor, const struct pod *pod)
{
    struct hook hook = hook_find(doctor, routes_shares, pod);
    if (!hook.configuration)
        return pod->node_name ? NULL : check_opt_in(doctor, pod);
    if (!hook_fails_open(hook) || !is_unrouted(doctor, pod))
        return NULL;
    const char *ref = records_of(doctor->records, &pod->meta)->ref;
    struct finding *finding = report(doctor, hook, NULL);
    finding_blame(finding, ref);
    finding_cite(finding, "%s matches it, and still has schedulerName " DEFAULT_SCHEDULER, ref);
    if (needs_opt_in(hook))
        finding_cite(finding, "it may also have been made before its namespace opted in");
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
    return !hook_fails_open(hook) && hook_takes_new_pods(hook) && hook_lacks_service(doctor, hook);
}

/* Nothing records when a namespace opted in. Its oldest GPU pod that berth has is the best sign. */
static int64_t opted_in_by_ms(struct doctor *doctor, symbol ns)
{
    const char *key = doctor_text(doctor, "opt-in of %s", symbol_text(ns));
    int64_t *oldest_ms = map_get(&doctor->memos, key);
    if (oldest_ms)
        return *oldest_ms;
    oldest_ms = ARENA_NEW(doctor->arena, int64_t);
    *oldest_ms = INT64_MAX;
    map_put(&doctor->memos, key, oldest_ms);
    MAP_FOR_EACH (const struct pod, pod, &doctor->cluster->objects[KIND_POD])
        if (pod->meta.ns == ns && pod->shape->gpus.asks.count > 0 &&
            symbol_is(pod->scheduler_name, OWN_SCHEDULER_NAME))
            *oldest_ms = LESSER(*oldest_ms, pod->meta.created_ms);
    return *oldest_ms;
}

/* berth's takes whole cards too. A pod that is older than it has not slipped past it. */
static bool should_have_routed(struct doctor *doctor, struct hook hook, const void *context)
{
    const struct pod *pod = context;
    return text_mentions(tree_text_at(hook.entry, "name"), "berth") && hook_fails_open(hook) &&
           pod->meta.created_ms > 0 && pod->meta.created_ms >= hook.configuration->created_ms &&
           routes_shares(doctor, hook, pod) &&
           (!needs_opt_in(hook) || pod->meta.created_ms > opted_in_by_ms(doctor, pod->meta.ns));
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
    struct hook hook = hook_find(doctor, should_have_routed, pod);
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
    struct hook hook = hook_find(doctor, blocks_for_good, NULL);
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

const struct rule RULE_WEBHOOK_UNAVAILABLE = {"webhook-unavailable", SEVERITY_CLUSTER,
                                              .on_shortfall = on_shortfall, .on_pod = on_pod,
                                              .on_cluster = on_cluster};
