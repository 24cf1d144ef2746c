/* A DaemonSet or StatefulSet that updates OnDelete has a new template, and pods of the old one. */
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"
#include "explain/own.h"

#define HASH_LABEL "controller-revision-hash"

static const char *find_current_hash(const struct doctor *doctor, const struct record *workload)
{
    const struct record *newest = NULL;
    const struct record_list *children = records_children(doctor->records, workload->ref);
    FOR_EACH (child, *children)
        if ((*child)->kind == KIND_REVISION && tree_int_at(record_tree(*child), "revision", 0) >
                                                   tree_int_at(record_tree(newest), "revision", 0))
            newest = *child;
    return text_or(record_text(workload, "status.updateRevision"),
                   record_label(newest, HASH_LABEL));
}

/* "x runs A, and the template has B", or NULL if they have the same images. */
static const char *compare_images(struct doctor *doctor, const struct record *workload,
                                  const struct record *pod)
{
    for (const char *const *list = WORDS("containers", "initContainers"); *list; list++) {
        TREE_FOR_EACH (container, tree_get(record_at(workload, "spec.template.spec"), *list)) {
            const struct tree *running = tree_find(tree_get(record_at(pod, "spec"), *list), "name",
                                                   tree_text_at(container, "name"));
            const char *has = tree_text_at(running, "image"),
                       *wants = tree_text_at(container, "image");
            if (has && wants && !text_equal(has, wants))
                return doctor_text(doctor, "runs %s, and the template has %s", has, wants);
        }
    }
    return NULL;
}

/* By the best evidence that there is: a webhook may rewrite images, and a rollback raises the
 * generation of an unchanged template. */
static bool is_outdated(struct doctor *doctor, const struct record *workload, const char *hash,
                        const struct record *pod)
{
    const char *generation =
        record_annotation(workload, "deprecated.daemonset.template.generation");
    if (hash && record_label(pod, HASH_LABEL))
        return !text_equal(hash, record_label(pod, HASH_LABEL));
    const struct tree *status = record_at(workload, "status");
    if (tree_int_at(status, "updatedNumberScheduled", 0) >=
        tree_int_at(status, "desiredNumberScheduled", INT32_MAX))
        return false;
    if (generation && record_label(pod, "pod-template-generation"))
        return !text_equal(generation, record_label(pod, "pod-template-generation"));
    return compare_images(doctor, workload, pod);
}

/* NVIDIA's operator deletes the driver's pods itself, one node at a time. berth's rolls its agents,
 * and names in its own status those that are left to the user. */
static bool is_managed(const struct doctor *doctor, const struct record *workload)
{
    if (workload->owner && own_part_of(record_at(workload, "spec.template")) == OWN_AGENT)
        return true;
    if (purpose_of(record_at(workload, "spec.template"), workload->name).role != ROLE_DRIVER)
        return false;
    FOR_EACH (node, doctor->records->of[KIND_NODE])
        if (stack_upgrade_is_under_way(*node))
            return true;
    return false;
}

static void advise_rolling(struct doctor *doctor, struct finding *finding,
                           const struct record *workload)
{
    const struct record *manager = stack_operator(doctor, workload);
    struct purpose purpose = purpose_of(record_at(workload, "spec.template"), workload->name);
    if (purpose.role == ROLE_DRIVER) {
        finding_advise(finding, "A driver's pod takes the GPUs down with it: drain each node "
                                "first, or turn on the operator's driver upgrades.");
        return;
    }
    bool is_exporter = container_mentions(
        tree_first(record_at(workload, "spec.template.spec.containers")), WORDS("exporter"));
    const char *path = !manager                               ? "spec.updateStrategy.type"
                       : manager->kind == KIND_CLUSTER_POLICY ? "spec.daemonsets.updateStrategy"
                       : is_exporter ? "spec.metricsExporter.upgradePolicy.upgradeStrategy"
                                     : "spec.devicePlugin.upgradePolicy.upgradeStrategy";
    finding_advise(finding, "Or have this change and later ones roll out by themselves.");
    finding_command(finding, operand_merge_text(doctor->inquiry, manager ? manager : workload, path,
                                                "RollingUpdate"));
}

static struct finding *report(struct doctor *doctor, const struct record *workload,
                              const struct record_list *outdated, size_t all)
{
    enum {
        MOST_COMMANDS = 3
    };
    const struct record *manager = stack_operator(doctor, workload);
    struct finding *finding =
        doctor_open(doctor, workload->ref,
                    "%s has a new template, and %zu of its %zu pods still run the old: under "
                    "OnDelete a pod changes only when it is deleted.",
                    workload->ref, outdated->count, all);
    finding_blame(finding, workload->ref);
    finding_blame(finding, manager ? manager->ref : NULL);
    finding_affect(finding, workload->ref);
    finding_advise(finding, "Delete the old pods, waiting each time for the new one to be ready.");
    FOR_EACH (pod, *outdated) {
        finding_affect(finding, (*pod)->ref);
        finding_cite(finding, "%s on %s %s", (*pod)->name,
                     text_or(record_text(*pod, "spec.nodeName"), "no node"),
                     text_or(compare_images(doctor, workload, *pod), "has an older revision"));
        if (pod - outdated->items < MOST_COMMANDS)
            finding_command(finding, kubectl_on(doctor->inquiry, "delete", (*pod)->ref));
    }
    advise_rolling(doctor, finding, workload);
    return finding;
}

static struct finding *check(struct doctor *doctor, const struct record *workload)
{
    if (!tree_is_at(record_tree(workload), "spec.updateStrategy.type", "OnDelete"))
        return NULL;
    AUTO_VEC struct record_list pods = {0}, outdated = {0};
    const char *hash = find_current_hash(doctor, workload);
    owner_list_pods(doctor->records, workload, &pods);
    FOR_EACH (record, pods) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (!pod || pod->finished ||
            (pod->node_name && doctor_sees_all(doctor, KIND_NODE, NULL) &&
             !cluster_node(doctor->cluster, pod->node_name->text)))
            continue;
        bool is_old = is_outdated(doctor, workload, hash, *record);
        if ((pod->meta.deleted_ms && !doctor_is_older(doctor, pod->meta.deleted_ms, MINUTES(5))) ||
            (!is_old && !pod->ready && !doctor_is_older(doctor, pod->meta.created_ms, MINUTES(10))))
            return NULL; /* someone is at it */
        if (is_old)
            VEC_PUSH(outdated, *record);
    }
    return outdated.count > 0 && !is_managed(doctor, workload)
               ? report(doctor, workload, &outdated, pods.count)
               : NULL;
}

/* The template has been changed, perhaps mended, and the pod that fails is still of the old one. */
static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    const struct part *part = NULL;
    FOR_EACH (each, node->parts)
        part = part || each->pod->ready ? part : each;
    const struct record *workload = part ? records_get(doctor->records, part->record->owner) : NULL;
    bool is_cause =
        workload && !node->offers && compare_images(doctor, workload, part->record) &&
        is_outdated(doctor, workload, find_current_hash(doctor, workload), part->record);
    struct finding *finding = is_cause ? check(doctor, workload) : NULL;
    if (finding)
        clue_cite(doctor, finding, part->record, NULL);
    return finding;
}

static void on_cluster(struct doctor *doctor)
{
    for (enum kind kind = KIND_STATEFUL_SET; kind <= KIND_DAEMON_SET; kind++)
        FOR_EACH (workload, doctor->records->of[kind])
            if (kind == KIND_DAEMON_SET || !(*workload)->owner)
                check(doctor, *workload);
}

const struct rule RULE_ONDELETE_NOT_ROLLED = {"ondelete-not-rolled", SEVERITY_NOTICE,
                                              .on_node = on_node, .on_pod = stack_find_cause,
                                              .on_cluster = on_cluster};
