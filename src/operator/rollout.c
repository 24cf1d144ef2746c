/* Both kinds of fleet roll through here. The DaemonSet's own controller replaces the pods, by the
 * policy; the readiness gate tells it when to go on; and this returns to the last good version. */
#include "format/json.h"
#include "format/json_writer.h"
#include "operator/covers.h"
#include "operator/state.h"

#define OPERAND_LABEL "berth.dev/daemon-set"
#define EXCUSED_ANNOTATION "berth.dev/last-good-except-on"
#define REJECTED_ANNOTATION "berth.dev/rejected-spec"
#define REJECTION_ANNOTATION "berth.dev/rejected-because"

enum {
    USUAL_DEADLINE_S = 300
};

struct upgrade_policy rollout_read_policy(const struct tree *policy)
{
    return (struct upgrade_policy){
        tree_is_at(policy, "upgradeStrategy", "OnDelete"), tree_true_at(policy, "autoRollback"),
        GREATER(tree_int_at(policy, "maxUnavailable", 1), 1),
        tree_int_at(policy, "progressDeadlineSeconds", USUAL_DEADLINE_S) * 1000};
}

/* With no surge: when either of two agents ends, the kubelet drops the node's GPUs. */
static struct tree *design_daemon_set(struct arena *arena, struct operand *operand)
{
    struct tree *wanted = build(arena, JSON({"apiVersion" : "apps/v1", "kind" : "DaemonSet"}));
    put_text(arena, wanted, "metadata", "name", operand->name);
    put_text(arena, wanted, "spec.updateStrategy", "type",
             operand->policy.is_on_delete ? "OnDelete" : "RollingUpdate");
    if (!operand->policy.is_on_delete) {
        put_number(arena, wanted, "spec.updateStrategy.rollingUpdate", "maxUnavailable",
                   operand->policy.max_unavailable);
        put_number(arena, wanted, "spec.updateStrategy.rollingUpdate", "maxSurge", 0);
    }

    /* A selector cannot be changed, so an adopted DaemonSet keeps its own. */
    put_text(arena, wanted, "spec.selector.matchLabels", OPERAND_LABEL, operand->name);
    put_tree(arena, wanted, "spec", "selector", tree_at(operand->live, "spec.selector"));
    put_entries(arena, operand->template, "metadata.labels",
                tree_at(wanted, "spec.selector.matchLabels"));
    put_text(arena, operand->template, "metadata.annotations", VERSION_ANNOTATION,
             apply_hash(arena, operand->template));
    return wanted;
}

static bool have_one_version(const struct tree *template, const struct tree *other)
{
    return text_equal(annotation_of(template, VERSION_ANNOTATION),
                      annotation_of(other, VERSION_ANNOTATION));
}

static const struct tree *read_last_good(struct arena *arena, const struct tree *live)
{
    const char *text = annotation_of(live, LAST_GOOD_ANNOTATION);
    struct tree *template;
    return text && json_parse(arena, text, &template, &(struct error){0}) == 0 &&
                   tree_get(template, "spec")
               ? template
               : NULL;
}

/* Notes on `wanted` the version to return to, and returns it; or NULL. One that fails on a few
 * nodes counts, where nothing else would be put in its place. */
static const struct tree *keep_last_good(struct arena *arena, const struct operand *operand,
                                         const struct progress *progress, struct tree *wanted)
{
    const struct tree *good = read_last_good(arena, operand->live);
    const char *excused = annotation_of(operand->live, EXCUSED_ANNOTATION);
    bool is_accepted =
        !good || !operand->policy.rolls_back || have_one_version(good, operand->template);
    if (have_one_version(tree_at(operand->live, "spec.template"), operand->template) &&
        (progress->is_proven || (progress->is_settled && is_accepted))) {
        good = operand->template;
        excused = NULL;
        FOR_EACH (node, progress->late_nodes)
            excused = excused ? arena_printf(arena, "%s,%s", excused, *node) : *node;
    }
    put_text(arena, wanted, "metadata.annotations", LAST_GOOD_ANNOTATION,
             good ? json_text(arena, good) : NULL);
    put_text(arena, wanted, "metadata.annotations", EXCUSED_ANNOTATION, excused);
    return good;
}

/* Gives the DaemonSet its template. The verdict has a reason if a rollback is done, or is due. */
static struct verdict choose_template(struct pass *pass, const struct fleet *fleet,
                                      const struct operand *operand,
                                      const struct progress *progress, struct tree *wanted)
{
    struct arena *arena = pass->arena;
    const struct tree *good = keep_last_good(arena, operand, progress, wanted),
                      *live = operand->live;
    put_tree(arena, wanted, "spec", "template", operand->template);
    if (!operand->policy.rolls_back || !good)
        return (struct verdict){0};

    const char *asked =
        arena_printf(arena, "%s %s", apply_hash(arena, tree_get(fleet->object, "spec")),
                     pass->state->options->agent_image);
    bool was_rejected = text_equal(annotation_of(live, REJECTED_ANNOTATION), asked);
    bool is_on_trial = have_one_version(tree_at(live, "spec.template"), operand->template) &&
                       !have_one_version(good, operand->template);
    const char *cause = was_rejected
                            ? text_or(annotation_of(live, REJECTION_ANNOTATION), "a failure")
                        : is_on_trial ? progress->overdue
                                      : NULL;
    if (!cause)
        return (struct verdict){0};
    const char *losers = was_rejected || !(operand->roles & ROLE_BIT(ROLE_DEVICE_PLUGIN))
                             ? NULL
                             : sharing_find_losers(pass, fleet, good);
    if (losers)
        return (struct verdict){
            false, "Stalled",
            arena_printf(arena,
                         "%s. The last good version has fewer slots, so the rollback waits for %s",
                         cause, losers)};

    put_tree(arena, wanted, "spec", "template", good);
    put_text(arena, wanted, "metadata.annotations", REJECTED_ANNOTATION, asked);
    put_text(arena, wanted, "metadata.annotations", REJECTION_ANNOTATION, cause);
    const char *rest = text_list_join(arena, &progress->troubles, MOST_NAMED);
    return (struct verdict){false, "RolledBack",
                            arena_printf(arena,
                                         "the DaemonSet has its last good version again, because "
                                         "of %s. Change the spec to try again%s%s",
                                         cause,
                                         !*rest ? ""
                                         : operand->policy.is_on_delete
                                             ? ". Delete the pods that are not ready: "
                                             : ". Not yet ready: ",
                                         rest)};
}

static void update_operand(struct pass *pass, struct fleet *fleet, struct operand *operand)
{
    struct arena *arena = pass->arena;
    operand->live = mirror_get(pass->state->sources[SOURCE_DAEMON_SETS], fleet->ns, operand->name);
    struct tree *wanted = design_daemon_set(arena, operand);
    struct texts excused =
        text_split(arena, text_or(annotation_of(operand->live, EXCUSED_ANNOTATION), ""), ',');
    SCOPED(progress_free) struct progress progress = progress_measure(pass, operand, excused);
    struct verdict rollback = choose_template(pass, fleet, operand, &progress, wanted);
    const char *failure = apply_object(pass, fleet, wanted, operand->live);
    if (fleet->service && operand->roles & ROLE_BIT(ROLE_EXPORTER))
        put_tree(arena, fleet->service, "spec", "selector",
                 tree_at(wanted, "spec.selector.matchLabels"));

    bool is_current = annotation_of(operand->live, VERSION_ANNOTATION) &&
                      covers(tree_get(operand->live, "spec"), tree_get(wanted, "spec")) &&
                      tree_int_at(operand->live, "status.observedGeneration", 0) >=
                          tree_int_at(operand->live, "metadata.generation", 1);
    if (failure)
        operand->verdict = (struct verdict){
            false, "ApplyFailed",
            arena_printf(arena, "cannot write the DaemonSet %s: %s", operand->name, failure)};
    else if (rollback.reason)
        operand->verdict = rollback;
    else if (!is_current)
        operand->verdict = (struct verdict){
            false, "Progressing",
            arena_printf(arena, "the DaemonSet %s is being written", operand->name)};
    else
        operand->verdict = progress_conclude(pass, operand, &progress);
}

void rollout_update(struct pass *pass, struct fleet *fleet)
{
    FOR_EACH (operand, fleet->operands)
        update_operand(pass, fleet, operand);
    if (fleet->service)
        fleet->service_failure = apply_object(
            pass, fleet, fleet->service,
            mirror_get(pass->state->sources[SOURCE_SERVICES], fleet->ns, name_of(fleet->service)));
}
