/* The pod's volumes cannot be attached on any node that could otherwise run it. */
#include "explain/doctor/rule.h"
#include "explain/selection.h"

static void cite_volume(struct doctor *doctor, struct finding *finding, const struct claim *claim,
                        const struct node *node)
{
    const struct volume *volume =
        cluster_get(doctor->cluster, KIND_VOLUME, symbol_text(claim->volume_name));
    const struct storage_class *storage =
        cluster_get(doctor->cluster, KIND_STORAGE_CLASS, symbol_text(claim->traits.class_name));
    const struct object *source = volume ? &volume->meta : storage ? &storage->meta : NULL;
    struct affinity reach = {0};
    if (source)
        reach.nodes = volume ? volume->affinity : storage->topologies;
    struct label_misses misses = label_misses_find(doctor->arena, &reach, node);
    if (source && misses.count > 0)
        finding_blame(finding, records_of(doctor->records, source)->ref);
    FOR_EACH (miss, misses)
        finding_cite(finding, "%s can be only where %s; %s has %s", claim->meta.key,
                     label_miss_wanted(doctor->arena, miss), node->meta.name,
                     miss->found ? symbol_text(miss->found->value) : "no such label");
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
                cite_volume(doctor, finding, claim, node->host->node);
            }
        }
    }
    finding_blame(finding, patient->owner.ref);
    patient_cite_node(doctor, finding, patient, node);
    finding_advise(
        finding,
        "Add or free a suitable node where the volume is, or restore it from a snapshot "
        "where %s is. A StorageClass with WaitForFirstConsumer avoids this for new claims.",
        node->host->name->text);
    patient_advise_fixes(doctor, finding, patient, NULL);
    return finding;
}

const struct rule RULE_VOLUME_ZONE_CONFLICT = {"volume-zone-conflict", SEVERITY_WORKLOAD,
                                               .on_pod = on_pod};
