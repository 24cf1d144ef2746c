/* The pod's volumes cannot be attached on any node that could otherwise run it. */
#include "explain/doctor/rule.h"
#include "explain/selection.h"

/* The claim has no volume yet, and its class can make none there. */
static void explain_unbound(struct doctor *doctor, struct finding *finding,
                            const struct claim *claim, const struct node *node)
{
    const struct storage_class *storage =
        cluster_get(doctor->cluster, KIND_STORAGE_CLASS, symbol_text(claim->traits.class_name));
    struct label_misses misses = {0};
    if (storage)
        misses = label_misses_find(doctor->arena, &(struct affinity){.nodes = storage->topologies},
                                   node);
    FOR_EACH (miss, misses) {
        finding_blame(finding, records_of(doctor->records, &storage->meta)->ref);
        finding_cite(finding, "%s can be made only where %s; %s has %s", claim->meta.key,
                     label_miss_wanted(doctor->arena, miss), node->meta.name,
                     miss->found ? symbol_text(miss->found->value) : "no such label");
    }
    finding_advise(
        finding,
        misses.count > 0
            ? "Add the place of %s to the class's allowedTopologies, or use another class."
            : "Create a volume that suits the claim on %s.",
        node->meta.name);
}

static void explain_bound(struct doctor *doctor, struct finding *finding, const struct claim *claim,
                          const struct node *node)
{
    finding_blame(finding,
                  ref_make(doctor->arena, KINDS[KIND_VOLUME].name, "", claim->volume_name->text));
    finding_advise(
        finding,
        "Add or free a suitable node where the volume is, or restore it from a snapshot "
        "where %s is. A StorageClass with WaitForFirstConsumer avoids this for new claims.",
        node->meta.name);
}

static bool is_at_fault(const struct claim *claim, const struct refusal *refusal)
{
    const struct object *blocker = refusal->blocker;
    return blocker && (blocker == &claim->meta || (blocker->kind == KIND_VOLUME &&
                                                   symbol_is(claim->volume_name, blocker->name)));
}

static struct finding *on_pod(struct doctor *doctor, struct patient *patient)
{
    const struct blocked_node *node =
        patient->exam->fits ? NULL : patient_closest(patient, OBSTACLE_VOLUME, 0);
    if (!node || !patient->pod->volumes)
        return NULL;

    struct finding *finding =
        doctor_open(doctor, patient->owner.ref,
                    "The volumes of %s cannot be attached on any node that has room for it.",
                    patient->owner.ref);
    FOR_EACH (wanted, patient->pod->volumes->claims) {
        const struct claim *claim = cluster_get(doctor->cluster, KIND_CLAIM, wanted->key->text);
        FOR_EACH (refusal, node->refusals) {
            if (claim && is_at_fault(claim, refusal)) {
                finding_blame(finding, records_of(doctor->records, &claim->meta)->ref);
                (claim->volume_name ? explain_bound : explain_unbound)(doctor, finding, claim,
                                                                       node->host->node);
            }
        }
    }
    finding_blame(finding, patient->owner.ref);
    patient_cite_node(doctor, finding, patient, node);
    if (finding->fix.count == 0)
        finding_advise(finding, "Give its claims volumes that %s can reach.",
                       node->host->name->text);
    patient_advise_fixes(doctor, finding, patient, NULL);
    return finding;
}

const struct rule RULE_VOLUME_ZONE_CONFLICT = {"volume-zone-conflict", SEVERITY_WORKLOAD,
                                               .on_pod = on_pod};
