/* A taint or a label keeps the device plugin, or something that it depends on, off a GPU node. */
#include "engine/filter.h"
#include "explain/blockers.h"
#include "explain/doctor/operands.h"
#include "explain/doctor/rule.h"
#include "explain/fix/patch.h"
#include "explain/selection.h"

/* Why a DaemonSet has no pod running on a node. */
struct exclusion {
    const struct component *component; /* NULL if there is no such DaemonSet */
    struct label_misses misses;
    const struct taint *taints[8];
    size_t taint_count;
    const struct pod *pending; /* its pod for that node, which has no room there */
};

static const struct pod *find_pending(const struct doctor *doctor, const struct record *daemon_set,
                                      const struct node *node)
{
    const struct record_list *pods = records_children(doctor->records, daemon_set->ref);
    FOR_EACH (record, *pods) {
        const struct pod *pod = cluster_get(doctor->cluster, KIND_POD, (*record)->key);
        if (pod && pod_is_pending(pod) &&
            affinity_accepts(&pod->shape->affinity, node->name, node->meta.labels))
            return pod;
    }
    return NULL;
}

static struct exclusion measure(struct doctor *doctor, const struct component *component,
                                const struct node *node)
{
    const struct record *record = component->record;
    const struct shape *shape =
        inquiry_imagine_as(doctor->inquiry, record_at(record, "spec.template"), record->ns,
                           record->name)
            ->shape;
    struct exclusion exclusion = {component,
                                  label_misses_find(doctor->arena, &shape->affinity, node),
                                  .pending = find_pending(doctor, record, node)};

    /* The DaemonSet controller adds tolerations for a node's conditions. */
    for (const struct taint *taint = NULL; (taint = untolerated_taint(shape, node, taint));)
        if (!taint_is_transient(taint) && exclusion.taint_count < COUNT_OF(exclusion.taints))
            exclusion.taints[exclusion.taint_count++] = taint;
    return exclusion;
}

/* Clouds run one DaemonSet for each kind of node, so it is the nearest that counts. */
static struct exclusion find_nearest(struct doctor *doctor, const struct gpu_node *node,
                                     enum role role, bool must_share)
{
    struct exclusion nearest = {0};
    FOR_EACH (component, doctor->stack.components) {
        struct purpose purpose = component->purpose;
        if (purpose.role != role || (purpose.maker && purpose.maker != node->maker) ||
            (must_share && !purpose.shares))
            continue;
        struct exclusion each = measure(doctor, component, node->host->node);
        if (!nearest.component || each.misses.count * 2 + each.taint_count <
                                      nearest.misses.count * 2 + nearest.taint_count)
            nearest = each;
    }
    return nearest;
}

static void advise_tolerations(struct doctor *doctor, struct finding *finding,
                               const struct exclusion *exclusion)
{
    const struct record *target = exclusion->component->record;
    const struct record *manager = stack_operator(doctor, target);
    struct tree *list = tree_new(doctor->arena, TREE_LIST, NULL, 0);
    TREE_FOR_EACH (toleration, record_at(target, "spec.template.spec.tolerations"))
        tree_append(list, NULL, tree_copy(doctor->arena, toleration));
    for (size_t i = 0; i < exclusion->taint_count; i++)
        patch_add_toleration(doctor->arena, list, exclusion->taints[i]);

    const char *path = !manager ? "spec.template.spec.tolerations"
                       : manager->kind == KIND_CLUSTER_POLICY
                           ? "spec.daemonsets.tolerations"
                           : "spec.devicePlugin.devicePluginTolerations";
    finding_advise(finding, "Let it tolerate the taint.");
    finding_command(finding,
                    operand_merge(doctor->inquiry, manager ? manager : target, path, list));
}

static void advise_label(struct doctor *doctor, struct finding *finding,
                         const struct gpu_node *node, const struct label_miss *miss)
{
    const struct requirement *wanted = &miss->wanted;
    if (miss->by_name || wanted->test != TEST_IN || wanted->values.count == 0) {
        finding_advise(finding, "Change the node or the DaemonSet, so that %s.",
                       label_miss_wanted(doctor->arena, miss));
        return;
    }
    const char *label = doctor_text(doctor, "%s=%s", symbol_text(wanted->key),
                                    symbol_text(wanted->values.items[0]));
    finding_advise(finding, "%s the label that it selects.",
                   node->is_guess ? "If this is a node with GPUs, give it" : "Give the node");
    finding_command(finding,
                    kubectl_with(doctor->inquiry, miss->found ? "label --overwrite" : "label",
                                 node->record->ref, label));
}

static bool may_be_meant(const struct gpu_node *node, const struct exclusion *exclusion)
{
    FOR_EACH (miss, exclusion->misses)
        if (miss->found)
            return true;
    for (size_t i = 0; i < exclusion->taint_count; i++)
        if (taint_marks_control_plane(exclusion->taints[i]))
            return true;
    return node->offers || node->host->node->cordoned ||
           text_equal(record_label(node->record, "nvidia.com/gpu.deploy.operands"), "false");
}

static struct finding *report(struct doctor *doctor, const struct gpu_node *node,
                              const struct exclusion *exclusion)
{
    const struct record *daemon_set = exclusion->component->record;
    struct finding *finding =
        doctor_open(doctor, daemon_set->ref, "%s is kept off a GPU node%s.", daemon_set->ref,
                    exclusion->component->purpose.role == ROLE_PLUGIN
                        ? ""
                        : ", and the device plugin depends on it");
    finding->needs_victim =
        (finding->is_new || finding->needs_victim) && may_be_meant(node, exclusion);
    finding_blame(finding, daemon_set->ref);
    stack_blame(doctor, finding, node, NULL);

    FOR_EACH (miss, exclusion->misses) {
        finding_cite(finding, "it selects nodes where %s; %s has %s",
                     label_miss_wanted(doctor->arena, miss), node->record->name,
                     miss->found ? symbol_text(miss->found->value) : "no such label");
        advise_label(doctor, finding, node, miss);
    }
    for (size_t i = 0; i < exclusion->taint_count; i++)
        finding_cite(finding, "it does not tolerate the taint %s of %s",
                     blockers_taint(doctor->inquiry, exclusion->taints[i]), node->record->name);
    if (exclusion->taint_count > 0)
        advise_tolerations(doctor, finding, exclusion);
    if (exclusion->pending) {
        finding_affect(finding, records_of(doctor->records, &exclusion->pending->meta)->ref);
        finding_cite(finding, "its pod %s is pending: %s", exclusion->pending->meta.key,
                     text_or(exclusion->pending->waiting->message, "no reason is given"));
        finding_advise(finding, "Make room for its pod on the node, or give it the priority class "
                                "system-node-critical.");
    }
    return finding;
}

/* A label may rightly keep a driver or a toolkit off a node that has its own. Then the rest gets as
 * far as to run, or to fail. */
static bool is_switched_off_in_vain(const struct gpu_node *node, const struct exclusion *exclusion)
{
    FOR_EACH (part, node->parts)
        if (clue_restarts(part->record) > 0 ||
            (part->pod->ready && part->purpose.role == ROLE_PLUGIN))
            return false;
    const struct label *found =
        exclusion->misses.count == 1 ? exclusion->misses.items[0].found : NULL;
    return !node->starting && found && symbol_is(found->value, "false");
}

static struct finding *check_dependencies(struct doctor *doctor, const struct gpu_node *node,
                                          enum role first, enum role last)
{
    for (enum role role = first; role <= last; role++) {
        struct exclusion exclusion = stack_part(node, role)
                                         ? (struct exclusion){0}
                                         : find_nearest(doctor, node, role, false);
        if (!exclusion.component)
            continue;
        if ((exclusion.misses.count == 0 && (exclusion.taint_count > 0 || exclusion.pending)) ||
            is_switched_off_in_vain(node, &exclusion))
            return report(doctor, node, &exclusion);
    }
    return NULL;
}

static struct finding *report_no_plugin(struct doctor *doctor, const struct gpu_node *node)
{
    if (!doctor_sees_all(doctor, KIND_DAEMON_SET, NULL) || node->starting)
        return NULL;
    struct finding *finding =
        doctor_open(doctor, node->maker->name, "No DaemonSet runs a device plugin for %s GPUs.",
                    node->maker->name);
    finding->needs_victim = true;
    finding_blame(finding, node->record->ref);
    FOR_EACH (policy, doctor->records->of[KIND_CLUSTER_POLICY])
        finding_blame(finding, (*policy)->ref);
    finding_advise(finding,
                   "Install the vendor's device plugin, or turn it on in the vendor's operator.");
    return finding;
}

/* The operator takes its pods off a node while it changes the driver or the partitions there. */
static bool is_paused(const struct gpu_node *node, const struct exclusion *exclusion)
{
    bool is_at_work = node->host->node->cordoned || stack_upgrade_is_under_way(node->record) ||
                      words_contain(WORDS("pending", "rebooting"),
                                    record_label(node->record, "nvidia.com/mig.config.state"));
    FOR_EACH (miss, exclusion->misses)
        if (is_at_work && miss->found && text_mentions(symbol_text(miss->found->value), "paused"))
            return true;
    return false;
}

/* Another plugin offers whole cards there, and pods that want shares need HAMi's. */
static struct finding *check_sharing_plugin(struct doctor *doctor, struct gpu_node *node)
{
    FOR_EACH (part, node->parts)
        if (part->purpose.shares || !part->pod->ready)
            return NULL;
    struct exclusion exclusion = find_nearest(doctor, node, ROLE_PLUGIN, true);
    bool is_alone = exclusion.component && tree_int_at(record_tree(exclusion.component->record),
                                                       "status.desiredNumberScheduled", 1) == 0;
    return is_alone && exclusion.misses.count + exclusion.taint_count > 0
               ? report(doctor, node, &exclusion)
               : NULL;
}

static struct finding *on_node(struct doctor *doctor, struct gpu_node *node)
{
    if (!node->maker || !doctor_sees_all(doctor, KIND_POD, NULL) ||
        !doctor_is_older(doctor, node->record->created_ms, MINUTES(2)))
        return NULL;
    if (node->offers)
        return check_sharing_plugin(doctor, node);

    const struct part *plugin = stack_part(node, ROLE_PLUGIN),
                      *driver = stack_part(node, ROLE_DRIVER);
    if (plugin)
        return check_dependencies(doctor, node, ROLE_DRIVER, ROLE_VALIDATOR);
    if ((driver && !driver->pod->ready) || stack_missing_module_label(doctor, node))
        return NULL;

    struct exclusion exclusion = find_nearest(doctor, node, ROLE_PLUGIN, false);
    struct finding *deeper = exclusion.misses.count > 0 || !exclusion.component
                                 ? check_dependencies(doctor, node, ROLE_DISCOVERY, ROLE_DISCOVERY)
                                 : NULL;
    if (deeper || !exclusion.component)
        return deeper ? deeper : report_no_plugin(doctor, node);
    bool is_lasting =
        exclusion.taint_count > 0 || (!node->starting && !is_paused(node, &exclusion) &&
                                      (exclusion.misses.count > 0 || exclusion.pending));
    return is_lasting ? report(doctor, node, &exclusion) : NULL;
}

const struct rule RULE_PLUGIN_NOT_SCHEDULED = {"device-plugin-not-scheduled", SEVERITY_NODE,
                                               .on_node = on_node, .on_pod = stack_find_cause};
