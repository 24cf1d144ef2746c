/* A device, or the lock that guards it, is still held for a pod that has finished or gone. Such a
 * pod by itself holds nothing, and raises no alarm. */
#include "base/timestamp.h"
#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"
#include "explain/doctor/schedulers.h"

#define LOCK_ANNOTATION "hami.io/mutex.lock"

/* What has become of a pod that should no longer hold anything, or NULL if it may. */
static const char *find_fate(const struct doctor *doctor, const char *ns, const char *name,
                             const char *uid)
{
    const struct record *record = records_find(doctor->records, KIND_POD, ns, name);
    const struct pod *pod = record ? cluster_get(doctor->cluster, KIND_POD, record->key) : NULL;
    if (!pod || (uid && *pod->meta.uid && !text_equal(uid, pod->meta.uid)))
        return doctor_sees_all(doctor, KIND_POD, NULL) ? "no longer exists" : NULL;
    return pod->finished ? "has finished" : NULL;
}

/* HAMi's lock is "TIME" or "TIME,NAMESPACE,POD". */
static struct finding *check_lock(struct doctor *doctor, const struct patient *patient,
                                  const struct host *host)
{
    const struct record *node = records_of(doctor->records, &host->node->meta);
    const char *lock = record_annotation(node, LOCK_ANNOTATION);
    struct texts parts = text_split(doctor->arena, text_or(lock, ""), ',');
    int64_t taken_ms;
    if (parts.count == 0 || !timestamp_parse(parts.items[0], &taken_ms))
        return NULL;
    const char *fate =
        parts.count == 3 ? find_fate(doctor, parts.items[1], parts.items[2], NULL) : NULL;
    bool is_felt = text_mentions(patient->complaint, "lock");
    if (fate ? !is_felt && patient->complaint
             : !is_felt || !doctor_is_older(doctor, taken_ms, MINUTES(1)))
        return NULL;

    struct finding *finding =
        doctor_open(doctor, node->ref,
                    "%s still has HAMi's bind lock, so every bind there is refused.", node->ref);
    finding_blame(finding, node->ref);
    finding_cite(finding, LOCK_ANNOTATION " was taken %s ago%s",
                 inquiry_age(doctor->inquiry, taken_ms),
                 fate ? doctor_text(doctor, " for the pod %s/%s, which %s", parts.items[1],
                                    parts.items[2], fate)
                      : "");
    if (is_felt)
        finding_cite(finding, "%s says: %s", patient->pod->scheduler_name->text,
                     patient->complaint);
    finding_advise(finding, "Remove the lock.");
    finding_command(finding,
                    kubectl_with(doctor->inquiry, "annotate", node->ref, LOCK_ANNOTATION "-"));
    return finding;
}

static const char *describe_staleness(struct doctor *doctor, const struct record *claim)
{
    const char *why = record_at(claim, "metadata.deletionTimestamp")
                          ? "it is deleted, and reserved for nobody"
                          : NULL;
    TREE_FOR_EACH (user, record_at(claim, "status.reservedFor")) {
        const char *name = tree_text_at(user, "name");
        const char *fate = name && tree_is_at(user, "resource", "pods")
                               ? find_fate(doctor, claim->ns, name, tree_text_at(user, "uid"))
                               : NULL;
        if (!fate)
            return NULL;
        why = doctor_text(doctor, "it is reserved for the pod %s, which %s", name, fate);
    }
    return record_at(claim, "status.allocation") ? why : NULL;
}

static struct finding *report_claim(struct doctor *doctor, const struct record *claim,
                                    const char *why)
{
    struct finding *finding =
        doctor_open(doctor, claim->ref, "%s still holds devices that no pod uses.", claim->ref);
    AUTO_VEC struct text_list devices = {0};
    TREE_FOR_EACH (result, record_at(claim, "status.allocation.devices.results"))
        VEC_PUSH(devices, doctor_text(doctor, "%s/%s", text_or(tree_text_at(result, "pool"), ""),
                                      text_or(tree_text_at(result, "device"), "")));
    finding_blame(finding, claim->ref);
    finding_cite(finding, "it is allocated %s", text_list_join(doctor->arena, &devices, 8));
    finding_cite(finding, "%s", why);
    finding_advise(
        finding,
        "Release it, and check that kube-controller-manager runs its resourceclaim controller.");
    finding_command(
        finding,
        doctor_text(doctor, "%s --subresource=status",
                    kubectl_patch(doctor->inquiry, claim->ref, "merge",
                                  "{\"status\":{\"reservedFor\":null,\"allocation\":null}}")));
    return finding;
}

static struct finding *check_claims(struct doctor *doctor, const struct patient *patient,
                                    const struct host *host)
{
    const char *class_name = patient->exam->device;
    int64_t free = devices_free(doctor, class_name, host);
    AUTO_VEC struct record_list stale = {0};
    FOR_EACH (claim, doctor->records->of[KIND_DEVICE_CLAIM]) {
        int64_t held = devices_held_by(doctor, *claim, class_name, host);
        if (held > 0 && describe_staleness(doctor, *claim)) {
            VEC_PUSH(stale, *claim);
            free += held;
        }
    }
    if (stale.count == 0 || free < patient->exam->device_count)
        return NULL;
    return report_claim(doctor, stale.items[0], describe_staleness(doctor, stale.items[0]));
}

static struct finding *check_overdue(struct doctor *doctor, const struct patient *patient)
{
    SCOPED(trial_undo) struct trial trial = trial_begin(doctor->inquiry->cluster);
    FOR_EACH (each, doctor->stack.terminating) {
        const struct pod *pod = *each;
        if (!doctor_is_older(doctor, pod->meta.deleted_ms, MINUTES(5)))
            continue;
        inquiry_remove(doctor->inquiry, pod);
        if (!inquiry_fits(doctor->inquiry, patient->pod))
            continue;

        const struct record *record = records_of(doctor->records, &pod->meta);
        struct finding *finding =
            doctor_open(doctor, record->ref, "%s was deleted, and still holds its room on %s.",
                        record->ref, pod->node_name->text);
        const struct tree *finalizer = tree_first(record_at(record, "metadata.finalizers"));
        finding_blame(finding, record->ref);
        finding_blame(finding,
                      ref_make(doctor->arena, KINDS[KIND_NODE].name, "", pod->node_name->text));
        finding_cite(finding, "it should have gone %s ago",
                     inquiry_age(doctor->inquiry, pod->meta.deleted_ms));
        if (finalizer)
            finding_cite(finding, "it has the finalizer %s", text_or(finalizer->text, ""));
        finding_advise(finding,
                       "See on the node that its containers have ended; only then force it out.");
        finding_command(
            finding, finalizer ? kubectl_patch(doctor->inquiry, record->ref, "merge",
                                               "{\"metadata\":{\"finalizers\":null}}")
                               : doctor_text(doctor, "%s --force --grace-period=0",
                                             kubectl_on(doctor->inquiry, "delete", record->ref)));
        return finding;
    }
    return NULL;
}

/* The engine finds room, and a scheduler that keeps books of its own goes on finding none. */
static struct finding *check_books(struct doctor *doctor, const struct patient *patient)
{
    const struct pod *pod = patient->pod;
    const struct blocked_node *node = patient_closest(patient, 0, 0);
    bool says_full =
        text_mentions_any(patient->complaint, WORDS("CardInsufficient", "CardTimeSlicingExhausted",
                                                    "NodeInsufficientDevice", "ExclusiveDevice")) ||
        text_mentions(patient->complaint,
                      doctor_text(doctor, "Insufficient %s", patient->exam->device));
    if (!node || !says_full || symbol_is(pod->scheduler_name, DEFAULT_SCHEDULER) ||
        patient->exam->gang.name || !doctor_sees_all(doctor, KIND_POD, NULL) ||
        !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(5)))
        return NULL;

    const char *name = pod->scheduler_name->text;
    const struct server *server = schedulers_find(doctor, name);
    struct finding *finding = doctor_open(
        doctor, name, "The scheduler %s counts GPUs as taken that no running pod holds.", name);
    finding_blame(finding, records_of(doctor->records, &node->host->node->meta)->ref);
    finding_blame(finding, server->workload ? server->workload->ref : NULL);
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *other = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (other && other->finished && other->shape->wants_gpus &&
            other->node_name == node->host->name)
            finding_blame(finding, (*record)->ref);
    }
    finding_cite(finding, "%s says: %s", name,
                 clue_clip(doctor->arena, patient->complaint, patient->complaint));
    finding_cite(finding, "counting the pods that run there, %s fits on %s", pod->meta.key,
                 node->host->name->text);
    finding_advise(finding, "Restart the scheduler, so that it counts anew.");
    if (server->workload)
        finding_command(finding,
                        kubectl_on(doctor->inquiry, "rollout restart", server->workload->ref));
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct examination *exam = patient->exam;
    bool has_claims = patient->pod->claims.count > 0;
    struct finding *finding = NULL;
    for (size_t i = 0; exam->device && !finding && i < exam->survey.nodes.count; i++) {
        const struct host *host = exam->survey.nodes.items[i].host;
        if (exam->obstacles[i] == 0 && host->node->inventory.cards.count > 0)
            finding = check_lock(doctor, patient, host);
        else if (exam->obstacles[i] == OBSTACLE_GPUS_BUSY && has_claims)
            finding = check_claims(doctor, patient, host);
    }
    if (finding || has_claims || exam->gang.name)
        return finding;
    if (!exam->fits)
        return check_overdue(doctor, patient);
    return exam->device ? check_books(doctor, patient) : NULL;
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (claim, doctor->records->of[KIND_DEVICE_CLAIM]) {
        int64_t deleted_ms = tree_time_at(record_tree(*claim), "metadata.deletionTimestamp");
        const char *why = deleted_ms && doctor_is_older(doctor, deleted_ms, MINUTES(5))
                              ? describe_staleness(doctor, *claim)
                              : NULL;
        if (why)
            report_claim(doctor, *claim, why);
    }
}

const struct rule RULE_STALE_ALLOCATION = {"stale-allocation", SEVERITY_NODE, .on_pod = on_pod,
                                           .on_cluster = on_cluster};
