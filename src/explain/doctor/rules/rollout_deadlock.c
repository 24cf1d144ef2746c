/* The new pod of a rollout needs what an old pod holds, and the old pod is kept until the new one
 * is ready. What it holds may be GPUs or other room, a host port, a place under anti-affinity,
 * claimed devices, a volume, or the namespace's quota. */
#include <inttypes.h>

#include "explain/doctor/devices.h"
#include "explain/doctor/rule.h"
#include "explain/rollout.h"

/* A workload's pods on either side of a rollout. */
struct generations {
    struct owner owner;
    struct pod_list old, new;
};

static void generations_free(struct generations *generations)
{
    VEC_FREE(generations->old);
    VEC_FREE(generations->new);
}

static void sort_out(struct doctor *doctor, struct generations *generations,
                     const struct record *newest)
{
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = text_equal((*record)->ns, newest->ns)
                                    ? cluster_get(doctor->cluster, KIND_POD, (*record)->key)
                                    : NULL;
        if (!pod || pod->finished || pod->meta.deleted_ms)
            continue;
        if (owner_supersedes(doctor->records, newest, *record))
            VEC_PUSH(generations->old, pod);
        else if (text_equal((*record)->owner, newest->owner))
            VEC_PUSH(generations->new, pod);
    }
}

static struct rollout rollout_of(const struct generations *generations, const struct record *newest)
{
    const struct tree *spec = record_at(generations->owner.record, "spec");
    struct rollout rollout =
        rollout_make(tree_get(spec, "strategy"),
                     tree_int_at(spec, "replicas", spec ? 1 : (int64_t)generations->old.count));
    rollout.ns = generations->owner.ns;
    rollout.name = generations->owner.name;
    rollout.pod = record_tree(newest);
    return rollout;
}

/* Whether the controller may take down no old pod before another new one is ready. */
static bool is_at_a_stand(const struct generations *generations, const struct rollout *rollout)
{
    int64_t ready = 0;
    FOR_EACH (pod, generations->new)
        ready += (*pod)->ready;
    return generations->old.count > 0 &&
           (int64_t)generations->old.count + ready <= rollout->replicas - rollout->unavailable;
}

static struct finding *report(struct doctor *doctor, struct owner owner, const struct pod *holder,
                              const char *obstacle, bool unjams)
{
    const char *old = records_of(doctor->records, &holder->meta)->ref;
    bool is_deployment = text_equal(owner.kind, "Deployment");
    struct finding *finding =
        doctor_open(doctor, owner.ref,
                    "The rollout of %s cannot finish: its new pod needs what an old one holds, and "
                    "that stays until the new one is ready.",
                    owner.ref);
    finding_blame(finding, owner.ref);
    finding_blame(finding, old);
    finding_cite(finding, "%s", obstacle);

    finding_advise(
        finding,
        "Now: delete the old pod. The workload is short of it until the new one is ready.");
    finding_command(finding, kubectl_on(doctor->inquiry, "delete", old));
    if (owner.is_custom) {
        finding_advise(finding, "For good: give its strategy maxSurge 0 and maxUnavailable 1.");
        return finding;
    }
    finding_advise(finding, "For good: have old pods go first. That ends this jam too, even if the "
                            "old pod is replaced in kind.");
    finding_command(
        finding,
        kubectl_patch(
            doctor->inquiry, owner.ref, NULL,
            !is_deployment ? "{\"spec\":{\"updateStrategy\":" ROLLOUT_NO_SURGE "}}"
            : unjams       ? "{\"spec\":{\"strategy\":" ROLLOUT_NO_SURGE "}}"
                     : "{\"spec\":{\"strategy\":{\"type\":\"Recreate\",\"rollingUpdate\":null}}}"));
    if (text_mentions(obstacle, "anti-affinity"))
        finding_advise(finding, "To roll with no gap instead, make the anti-affinity preferred, or "
                                "give it matchLabelKeys: [pod-template-hash].");
    return finding;
}

static void cite_strategy(struct finding *finding, const struct rollout *rollout)
{
    finding_cite(finding,
                 "with %" PRId64 " replica%s, its strategy allows %" PRId64 " extra and %" PRId64
                 " unavailable",
                 rollout->replicas, plural(rollout->replicas), rollout->surge,
                 rollout->unavailable);
}

static struct finding *check_daemon_set(struct doctor *doctor, const struct patient *patient,
                                        const struct generations *generations)
{
    const char *obstacle;
    const struct pod *holder =
        rollout_find_holder(doctor->inquiry, patient->pod, &generations->old, &obstacle);
    return holder && holder->ready ? report(doctor, patient->owner, holder, obstacle, true) : NULL;
}

static struct finding *check_claimed_devices(struct doctor *doctor, const struct patient *patient,
                                             const struct generations *generations)
{
    const struct examination *exam = patient->exam;
    FOR_EACH (old, generations->old) {
        const struct host *host = cluster_node(doctor->cluster, symbol_text((*old)->node_name));
        const struct record *record = records_of(doctor->records, &(*old)->meta);
        if (!host || !exam->device || exam->survey.objection.reason ||
            exam->obstacles[host->position] != OBSTACLE_GPUS_BUSY)
            continue;
        int64_t free = devices_free(doctor, exam->device, host);
        TREE_FOR_EACH (entry, record_at(record, "spec.resourceClaims")) {
            const struct record *claim = records_find(
                doctor->records, KIND_DEVICE_CLAIM, record->ns, devices_claim_name(record, entry));
            free += claim ? devices_held_by(doctor, claim, exam->device, host) : 0;
        }
        if (free >= exam->device_count)
            return report(doctor, patient->owner, *old,
                          doctor_text(doctor, "on %s, the old pod's claims hold the %s devices",
                                      host->name->text, exam->device),
                          true);
    }
    return NULL;
}

static struct finding *check_deployment(struct doctor *doctor, struct patient *patient,
                                        const struct generations *generations)
{
    struct rollout rollout = rollout_of(generations, patient->record);
    if (patient->pod->claims.count > 0)
        return is_at_a_stand(generations, &rollout)
                   ? check_claimed_devices(doctor, patient, generations)
                   : NULL;

    SCOPED(trial_undo) struct trial trial = trial_begin(doctor->inquiry->cluster);
    SCOPED(rollout_result_free)
    struct rollout_result result =
        rollout_play(doctor->inquiry, &rollout, &generations->old, &generations->new);
    if (result.end == ROLLOUT_COMPLETES)
        patient->excuse = "its rollout makes room for it as it goes";
    if (result.end != ROLLOUT_JAMS)
        return NULL;
    struct finding *finding =
        report(doctor, patient->owner, result.holder, result.obstacle, result.unjams);
    if (generations->owner.record)
        cite_strategy(finding, &rollout);
    return finding;
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    bool is_deployment = symbol_is(patient->pod->owner_kind, "ReplicaSet");
    if (patient->exam->fits || !(is_deployment || symbol_is(patient->pod->owner_kind, "DaemonSet")))
        return NULL;
    struct finding *known = report_find_affecting(doctor->report, patient->owner.ref);
    if (known && text_equal(known->cause, doctor->rule->cause))
        return known; /* also of an old pod's replacement, which finds the new one in its place */

    /* A Deployment's rollout is played once, not for each of its pods. */
    const char *key = doctor_text(doctor, "rollout of %s", patient->record->owner);
    const char *excuse = map_get(&doctor->memos, key);
    if (excuse) {
        patient->excuse = text_or(excuse, NULL);
        return NULL;
    }

    SCOPED(generations_free) struct generations generations = {.owner = patient->owner};
    sort_out(doctor, &generations, patient->record);
    if (!is_deployment)
        return check_daemon_set(doctor, patient, &generations);
    struct finding *finding =
        generations.old.count > 0 ? check_deployment(doctor, patient, &generations) : NULL;
    map_put(&doctor->memos, key, (void *)text_or(patient->excuse, ""));
    return finding;
}

static const struct claim *find_shared_disk(const struct doctor *doctor, const struct pod *new,
                                            const struct pod *old)
{
    if (!new->volumes || !old->volumes || !old->node_name || old->node_name == new->node_name)
        return NULL;
    FOR_EACH (wanted, new->volumes->claims) {
        const struct claim *claim = cluster_get(doctor->cluster, KIND_CLAIM, wanted->key->text);
        FOR_EACH (held, old->volumes->claims)
            if (held->key == wanted->key && claim && claim->traits.access_modes == ACCESS_ONE_NODE)
                return claim;
    }
    return NULL;
}

/* The new pod has a node, and cannot attach there what is attached to the old one's. */
static void check_disk(struct doctor *doctor, const struct pod *pod, const struct record *record)
{
    SCOPED(generations_free)
    struct generations generations = {.owner = owner_of(doctor->arena, doctor->records, record)};
    sort_out(doctor, &generations, record);
    struct rollout rollout = rollout_of(&generations, record);
    FOR_EACH (old, generations.old) {
        const struct claim *claim = find_shared_disk(doctor, pod, *old);
        if (!claim || !is_at_a_stand(&generations, &rollout))
            continue;
        struct finding *finding = report(
            doctor, generations.owner, *old,
            doctor_text(doctor,
                        "the ReadWriteOnce claim %s is attached to %s, and the new pod is on %s",
                        claim->meta.key, (*old)->node_name->text, pod->node_name->text),
            rollout.replicas == 1);
        cite_strategy(finding, &rollout);
        doctor_add_victim(doctor, finding, record);
    }
}

static void on_cluster(struct doctor *doctor)
{
    FOR_EACH (record, doctor->records->of[KIND_POD]) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (pod && pod_is_resident(pod) && !pod->ready && pod->volumes &&
            symbol_is(pod->owner_kind, "ReplicaSet") &&
            tree_is_at(record_tree(*record), "status.phase", "Pending"))
            check_disk(doctor, pod, *record);
    }
}

/* Runs before the quota's own rule: the quota has room for the workload, only not for both pods. */
static struct finding *on_shortfall(struct doctor *doctor, const struct shortfall *shortfall)
{
    if (!shortfall->maker || shortfall->maker->kind != KIND_REPLICA_SET ||
        !shortfall->owner.record || !text_mentions(shortfall->complaint, "exceeded quota"))
        return NULL;
    SCOPED(generations_free) struct generations generations = {.owner = shortfall->owner};
    AUTO_VEC struct record_list pods = {0};
    owner_list_pods(doctor->records, shortfall->owner.record, &pods);
    FOR_EACH (record, pods) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        struct pod_list *list = text_equal((*record)->owner, shortfall->maker->ref)
                                    ? &generations.new
                                    : &generations.old;
        if (pod && !pod->finished && !pod->meta.deleted_ms)
            VEC_PUSH(*list, pod);
    }
    struct rollout rollout = rollout_of(&generations, shortfall->maker);
    if (!is_at_a_stand(&generations, &rollout) || generations.new.count > 0)
        return NULL;
    const struct pod *next = inquiry_imagine_as(
        doctor->inquiry, record_at(shortfall->maker, "spec.template"), rollout.ns, "next");
    if (!resources_equal(&next->shape->resources, &generations.old.items[0]->shape->resources))
        return NULL;

    struct finding *finding =
        report(doctor, shortfall->owner, generations.old.items[0],
               clue_clip(doctor->arena, shortfall->complaint, shortfall->complaint), true);
    cite_strategy(finding, &rollout);
    return finding;
}

const struct rule RULE_ROLLOUT_DEADLOCK = {"rollout-deadlock", SEVERITY_WORKLOAD, .on_pod = on_pod,
                                           .on_cluster = on_cluster};
const struct rule RULE_ROLLOUT_OVER_QUOTA = {"rollout-deadlock", SEVERITY_WORKLOAD,
                                             .on_shortfall = on_shortfall};
