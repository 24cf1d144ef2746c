/* Both kinds of fleet roll through here. The DaemonSet's own controller replaces the pods, by the
 * policy; the readiness gate tells it when to go on; and this returns to the last good version. */
#include "format/json.h"
#include "format/json_writer.h"
#include "operator/state.h"

#define OPERAND_LABEL "berth.dev/daemon-set"
#define LAST_GOOD_ANNOTATION "berth.dev/last-good"
#define REJECTED_ANNOTATION "berth.dev/rejected-version"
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

static const struct tree *read_last_good(struct arena *arena, const struct tree *live)
{
    const char *text = annotation_of(live, LAST_GOOD_ANNOTATION);
    struct tree *template;
    return text && json_parse(arena, text, &template, &(struct error){0}) == 0 &&
                   tree_get(template, "spec")
               ? template
               : NULL;
}

/* Gives the DaemonSet its template. Returns why that is not the one that was asked for, or NULL. */
static const char *choose_template(struct arena *arena, const struct operand *operand,
                                   const struct progress *progress, struct tree *wanted)
{
    const char *version = annotation_of(operand->template, VERSION_ANNOTATION);
    bool is_live = text_equal(
        version, annotation_of(tree_at(operand->live, "spec.template"), VERSION_ANNOTATION));
    const struct tree *good =
        is_live && progress->is_proven ? operand->template : read_last_good(arena, operand->live);

    const char *rejection = NULL;
    if (operand->policy.rolls_back && good &&
        !text_equal(annotation_of(good, VERSION_ANNOTATION), version)) {
        if (text_equal(annotation_of(operand->live, REJECTED_ANNOTATION), version))
            rejection = text_or(annotation_of(operand->live, REJECTION_ANNOTATION), "it failed");
        else if (is_live)
            rejection = progress->overdue;
    }
    put_tree(arena, wanted, "spec", "template", rejection ? good : operand->template);
    put_text(arena, wanted, "metadata.annotations", LAST_GOOD_ANNOTATION,
             good ? json_text(arena, good) : NULL);
    put_text(arena, wanted, "metadata.annotations", REJECTED_ANNOTATION,
             rejection ? version : NULL);
    put_text(arena, wanted, "metadata.annotations", REJECTION_ANNOTATION, rejection);
    return rejection;
}

static void update_operand(struct pass *pass, struct fleet *fleet, struct operand *operand)
{
    struct arena *arena = pass->arena;
    operand->live = mirror_get(pass->state->sources[SOURCE_DAEMON_SETS], fleet->ns, operand->name);
    struct tree *wanted = design_daemon_set(arena, operand);
    struct progress progress = progress_measure(pass, operand);
    const char *rejection = choose_template(arena, operand, &progress, wanted);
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
    else if (rejection)
        operand->verdict = (struct verdict){
            false, "RolledBack",
            arena_printf(
                arena, "the last good version is back, because of %s. Change the spec to try again",
                rejection)};
    else if (!is_current)
        operand->verdict = (struct verdict){
            false, "Progressing",
            arena_printf(arena, "the DaemonSet %s is being written", operand->name)};
    else
        operand->verdict = progress_conclude(pass, operand, &progress);
    VEC_FREE(progress.troubles);
}

void rollout_update(struct pass *pass, struct fleet *fleet)
{
    FOR_EACH_OPERAND(operand, fleet)
    update_operand(pass, fleet, operand);
    if (fleet->service)
        fleet->service_failure = apply_object(
            pass, fleet, fleet->service,
            mirror_get(pass->state->sources[SOURCE_SERVICES], fleet->ns, name_of(fleet->service)));
}
