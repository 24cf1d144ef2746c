/* A ResourceQuota, or the quota of a Kueue, Volcano or YuniKorn queue, is used up or does not cover
 * what the workload needs. */
#include "explain/blockers.h"
#include "explain/doctor/kueue.h"
#include "explain/doctor/queues.h"
#include "explain/doctor/rule.h"

static const char *resource_of(const char *key)
{
    if (text_starts_with(key, "requests."))
        return key + strlen("requests.");
    return text_starts_with(key, "limits.") && resource_is_extended(key) ? key + strlen("limits.")
                                                                         : key;
}

/* The entry of a quota that one more such pod would pass. Scopes are not evaluated. */
static const struct tree *find_exhausted(const struct record *quota, const struct pod *pod)
{
    if (record_at(quota, "spec.scopes") || record_at(quota, "spec.scopeSelector"))
        return NULL;
    TREE_FOR_EACH (limit, record_at(quota, "status.hard")) {
        const char *key = text_or(limit->key, ""), *resource = resource_of(key);
        int64_t asked = resources_named(&pod->shape->resources, resource);
        int64_t used =
            GREATER(queues_amount(tree_get(record_at(quota, "status.used"), key), resource), 0);
        if (asked > 0 && asked > queues_amount(limit, resource) - used)
            return limit;
    }
    return NULL;
}

/* "exceeded quota: NAME, requested: ..." or "failed quota: NAME: must specify ...". */
static const char *quota_named_in(struct doctor *doctor, const char *complaint)
{
    const char *mark = text_mentions_any(complaint, WORDS("exceeded quota: ", "failed quota: "));
    const char *name = mark ? strcasestr(complaint, mark) + strlen(mark) : NULL;
    return name ? arena_strndup(doctor->arena, name, strcspn(name, ",: ")) : NULL;
}

static void cite_holders(struct doctor *doctor, struct finding *finding, const char *ns,
                         const char *resource)
{
    AUTO_VEC struct text_list holders = {0};
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = text_equal((*record)->ns, ns)
                                    ? cluster_get(doctor->cluster, KIND_POD, (*record)->key)
                                    : NULL;
        int64_t amount =
            pod && !pod->finished ? resources_named(&pod->shape->resources, resource) : 0;
        if (amount > 0)
            VEC_PUSH(holders, doctor_text(doctor, "%s (%s)", pod->meta.name,
                                          inquiry_amount(doctor->inquiry, resource, amount)));
    }
    if (holders.count > 0)
        finding_cite(finding, "what it counts of %s is held by %s", resource,
                     text_list_join(doctor->arena, &holders, 5));
}

static void advise_raising(struct doctor *doctor, struct finding *finding,
                           const struct record *quota, const struct tree *limit,
                           const struct pod *pod)
{
    const char *resource = resource_of(limit->key);
    const struct tree *used = tree_get(record_at(quota, "status.used"), limit->key);
    int64_t asked = resources_named(&pod->shape->resources, resource);
    const char *enough =
        inquiry_amount(doctor->inquiry, resource,
                       wide_clamp((wide)GREATER(queues_amount(used, resource), 0) + asked));
    finding_cite(finding, "%s: asked %s, used %s of %s", limit->key,
                 inquiry_amount(doctor->inquiry, resource, asked),
                 used ? text_or(used->text, "0") : "0", text_or(limit->text, "0"));
    cite_holders(doctor, finding, quota->ns, resource);
    finding_advise(finding, "Stop one of the pods that hold it, or raise it.");
    finding_command(finding, kubectl_set_quota(doctor->inquiry, quota->ref, limit->key, enough));
}

static struct finding *on_shortfall(struct doctor *doctor, const struct shortfall *shortfall)
{
    const char *ns = shortfall->owner.ns, *complaint = shortfall->complaint,
               *name = quota_named_in(doctor, complaint);
    const struct pod *pod = inquiry_imagine_as(
        doctor->inquiry, record_at(shortfall->maker, "spec.template"), ns, "next");

    /* The events that said so last an hour. */
    bool is_unexplained = !complaint && shortfall->maker &&
                          doctor_is_older(doctor, shortfall->maker->created_ms, MINUTES(2));
    FOR_EACH (each, doctor->records->of[KIND_QUOTA])
        if (!name && is_unexplained && text_equal((*each)->ns, ns) && find_exhausted(*each, pod))
            name = (*each)->name;
    if (!name && !text_mentions(complaint, "insufficient quota"))
        return NULL;

    const struct record *quota = records_find(doctor->records, KIND_QUOTA, ns, name);
    const char *ref =
        name ? ref_make(doctor->arena, KINDS[KIND_QUOTA].name, ns, name) : shortfall->owner.ref;
    struct finding *finding =
        name ? doctor_open(doctor, ref, "%s refuses these pods, so they are never made.", ref)
             : doctor_open(doctor, ns,
                           "No ResourceQuota in %s covers the priority class of these pods.", ns);
    finding_blame(finding, ref);
    if (complaint)
        finding_cite(finding, "%s: %s", shortfall->owner.ref,
                     clue_clip(doctor->arena, complaint, complaint));
    const struct tree *limit = find_exhausted(quota, pod);
    if (limit && finding->is_new)
        advise_raising(doctor, finding, quota, limit, pod);
    else if (text_mentions(complaint, "must specify"))
        finding_advise(
            finding,
            "State in every container what the quota counts, or add a LimitRange with defaults.");
    else
        finding_advise(finding,
                       name ? "Free some of what the quota counts, or raise it."
                            : "Add a ResourceQuota there whose scopeSelector names that class.");
    return finding;
}

static struct finding *report_overdraft(struct doctor *doctor, const struct overdraft *draft)
{
    struct inquiry *inquiry = doctor->inquiry;
    struct finding *finding =
        doctor_open(doctor, draft->queue, "The queue %s has too little %s left.", draft->queue,
                    draft->resource);
    finding_blame(finding, draft->source->ref);
    finding_cite(finding, "%s: asked %s, used %s of %s", draft->resource,
                 inquiry_amount(inquiry, draft->resource, draft->asked),
                 inquiry_amount(inquiry, draft->resource, draft->used),
                 inquiry_amount(inquiry, draft->resource, draft->limit));
    finding_advise(
        finding, "%s the limit in %s to %s.",
        draft->asked > draft->limit ? "Raise" : "Wait for its running work, or raise",
        draft->source->ref,
        inquiry_amount(inquiry, draft->resource, wide_clamp((wide)draft->used + draft->asked)));
    return finding;
}

/* KAI's and the capacity plugin's limits are not worked out; their schedulers' word is taken. */
static struct finding *report_complaint(struct doctor *doctor, const struct patient *patient)
{
    const struct record *pod = patient->record;
    const char *queue =
        text_or(record_label(pod, "kai.scheduler/queue"), record_label(pod, "runai/queue"));
    const char *culprit = queue ? ref_make(doctor->arena, "Queue", "", queue) : NULL;
    FOR_EACH (quota, doctor->records->of[KIND_ELASTIC_QUOTA])
        if (text_equal((*quota)->ns, pod->ns) && text_mentions(patient->complaint, "ElasticQuota"))
            culprit = (*quota)->ref;

    struct finding *finding =
        doctor_open(doctor, text_or(culprit, patient->exam->key), "%s has no room for these pods.",
                    text_or(culprit, "A quota"));
    finding_blame(finding, text_or(culprit, patient->owner.ref));
    patient_cite_complaint(doctor, finding, patient);
    finding_advise(finding, "Raise the quota, ask for less, or wait for any work that holds it.");
    return finding;
}

/* A node that only a quota keeps the pod from; or a busy one, unless another is worth a wait. */
static const struct blocked_node *find_over_quota(const struct patient *patient)
{
    unsigned busy = OBSTACLE_GPUS_BUSY | OBSTACLE_CPU_MEMORY;
    const struct blocked_node *node = patient_closest(patient, OBSTACLE_QUOTA, 0);
    if (!node && !patient_closest(patient, 0, busy))
        node = patient_closest(patient, OBSTACLE_QUOTA, busy);
    return patient->exam->fits ? NULL : node;
}

/* The API server lets these pods be made: caps on GPU memory or cores are for the scheduler. */
static struct finding *report_shares(struct doctor *doctor, const struct patient *patient,
                                     const struct blocked_node *node)
{
    struct finding *finding = NULL;
    FOR_EACH (refusal, node->refusals) {
        if (refusal->reason != REASON_QUOTA)
            continue;
        const char *ref = records_of(doctor->records, refusal->blocker)->ref;
        if (!finding)
            finding =
                doctor_open(doctor, doctor_text(doctor, "shares of %s", ref),
                            "%s has too little %s left for these pods.", ref, refusal->subject);
        finding_blame(finding, ref);
        if (finding->is_new)
            finding_cite(finding, "%s", blockers_quota(doctor->inquiry, patient->pod, refusal));
    }
    assert(finding);
    finding_advise(finding, "Stop one of the pods that hold it, ask for less, or raise it.");
    patient_advise_fixes(doctor, finding, patient, node->host);
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct record *workload = kueue_find_workload(doctor, patient->record);
    if (patient->pod->waiting->gates.count > 0 && workload && !kueue_has_quota(workload)) {
        struct kueue_wait wait;
        if (kueue_explain(doctor, workload, &wait))
            return wait.is_of_quota ? kueue_report(doctor, workload, &wait) : NULL;
        patient->excuse = "Kueue has not admitted it yet";
        return NULL;
    }

    const struct blocked_node *over_quota = find_over_quota(patient);
    if (over_quota)
        return report_shares(doctor, patient, over_quota);

    struct overdraft draft = {0};
    bool could_fit = patient->exam->fits ||
                     patient_closest(patient, 0, OBSTACLE_GPUS_BUSY | OBSTACLE_CPU_MEMORY);
    if (could_fit && queues_check_pod(doctor, patient, &draft))
        return report_overdraft(doctor, &draft);
    if (!text_mentions_any(patient->complaint, WORDS("quota", "OverLimit", "overused", "headroom")))
        return stack_find_cause(doctor, patient);
    return report_complaint(doctor, patient);
}

/* Neither Kueue nor Volcano makes any pod for work that is not admitted. */
static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (workload, doctor->records->of[KIND_KUEUE_WORKLOAD]) {
        struct kueue_wait wait;
        if (!kueue_has_quota(*workload) &&
            !report_find_affecting(doctor->report, (*workload)->ref) &&
            kueue_explain(doctor, *workload, &wait)) {
            struct finding *finding = kueue_report(doctor, *workload, &wait);
            finding->victims++;
            finding_affect(finding, (*workload)->owner);
        }
    }
    FOR_EACH (group, doctor->records->of[KIND_VOLCANO_GROUP]) {
        struct overdraft draft;
        if (tree_is_at(record_tree(*group), "status.phase", "Pending") &&
            queues_check_group(doctor, *group, &draft)) {
            struct finding *finding = report_overdraft(doctor, &draft);
            doctor_add_victim(doctor, finding, *group);
            finding_affect(finding, (*group)->owner);
        }
    }
}

const struct rule RULE_QUOTA_EXCEEDED = {"quota-exceeded", SEVERITY_WORKLOAD,
                                         .on_shortfall = on_shortfall, .on_pod = on_pod,
                                         .on_cluster = on_cluster};
