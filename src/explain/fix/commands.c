#include "explain/fix/commands.h"

#include <ctype.h>

#include "explain/fix/patch.h"
#include "explain/kubectl.h"
#include "format/json_writer.h"

struct script {
    struct inquiry *inquiry;
    struct text_list commands;
    const char *caveat;
};

static const char *summarise(const struct attempt *attempt)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < attempt->change_count; i++) {
        const char *before = text_ends_with(buffer_text(&text), "?") ? " Also " : "; ";
        buffer_printf(&text, "%s%s", i ? before : "", attempt->changes[i]);
    }
    if (!text_ends_with(buffer_text(&text), "?"))
        buffer_putc(&text, '.');
    char *summary = arena_strdup(&attempt->inquiry->arena, buffer_text(&text));
    *summary = (char)toupper((unsigned char)*summary);
    return summary;
}

static struct tree *in_template(struct arena *arena, const struct tree *patch)
{
    struct tree *whole = tree_new(arena, TREE_MAP, NULL, 0);
    tree_set(tree_ensure_at(arena, whole, "spec"), "template", tree_copy(arena, patch));
    return whole;
}

/* For what cannot be changed in place. */
static void recreate(struct script *script, struct owner owner, const struct tree *patch)
{
    struct inquiry *inquiry = script->inquiry;
    VEC_PUSH(
        script->commands,
        inquiry_text(inquiry, "%s --dry-run=client -o yaml | %s replace --force -f -",
                     kubectl_patch(inquiry, owner.ref, NULL, json_text(&inquiry->arena, patch)),
                     text_or(inquiry->kubectl, "kubectl")));
    script->caveat = inquiry_text(
        inquiry, "A %s cannot be edited so; this deletes it and makes it anew.", owner.kind);
}

/* A new Job must not bring the selector that was made for the old one. */
static void recreate_job(struct script *script, struct owner owner, const struct tree *patch)
{
    struct arena *arena = &script->inquiry->arena;
    struct tree *whole = in_template(arena, patch);
    if (!tree_true_at(record_tree(owner.record), "spec.manualSelector")) {
        struct tree *labels = tree_ensure_at(arena, whole, "spec.template.metadata.labels");
        patch_delete(arena, tree_ensure_at(arena, whole, "spec"), "selector");
        patch_delete(arena, labels, "controller-uid");
        patch_delete(arena, labels, "batch.kubernetes.io/controller-uid");
    }
    recreate(script, owner, whole);
}

static bool only_tolerates(const struct tree *patch)
{
    return tree_count(patch) == 1 && tree_count(tree_get(patch, "spec")) == 1 &&
           tree_at(patch, "spec.tolerations");
}

static bool replaces_waiting_pods(struct owner owner)
{
    return text_equal(owner.kind, "Deployment") ||
           (text_equal(owner.kind, "DaemonSet") &&
            !tree_is_at(record_tree(owner.record), "spec.updateStrategy.type", "OnDelete"));
}

static void add_patch(struct script *script, struct owner owner, const struct record *waiting,
                      const struct tree *patch)
{
    struct inquiry *inquiry = script->inquiry;
    struct arena *arena = &inquiry->arena;
    bool is_stored = object_was_stored(record_tree(owner.record ? owner.record : waiting));
    const char *manager = owner.record && owner.record != waiting ? owner.record->owner : NULL;
    if (owner.is_custom || !is_stored) {
        script->caveat = inquiry_text(inquiry, "Merge into the pod%s of %s %s: %s",
                                      owner.record == waiting ? "" : " template", owner.kind,
                                      owner.name, json_text(arena, patch));
    } else if (text_equal(owner.kind, "Job")) {
        recreate_job(script, owner, patch);
    } else if (text_equal(owner.kind, "Pod") && !only_tolerates(patch)) {
        recreate(script, owner, patch);
    } else {
        bool is_pod = text_equal(owner.kind, "Pod");
        VEC_PUSH(script->commands,
                 kubectl_patch(inquiry, owner.ref, NULL,
                               json_text(arena, is_pod ? patch : in_template(arena, patch))));
        if (!is_pod && !replaces_waiting_pods(owner))
            VEC_PUSH(script->commands, kubectl_on(inquiry, "delete", waiting->ref));
        if (manager)
            script->caveat = inquiry_text(
                inquiry, "%s controls it and may undo this; make the change there too.", manager);
    }
}

/* The cordon keeps their replacements from taking the same room again. */
static void add_moves(struct script *script, struct moves moves, const char *node)
{
    struct inquiry *inquiry = script->inquiry;
    bool any_returns = false;
    FOR_EACH (move, moves)
        any_returns |= move->to != NULL;
    if (any_returns)
        VEC_PUSH(script->commands, kubectl_on(inquiry, "cordon", node));
    FOR_EACH (move, moves)
        VEC_PUSH(script->commands, kubectl_on(inquiry, "delete",
                                              records_of(inquiry->records, &move->pod->meta)->ref));
    if (any_returns)
        VEC_PUSH(script->commands, kubectl_on(inquiry, "uncordon", node));
    if (any_returns && !script->caveat)
        script->caveat = "A pod that moves starts again.";
}

struct fix attempt_publish(const struct attempt *attempt, struct owner owner,
                           const struct record *waiting)
{
    struct inquiry *inquiry = attempt->inquiry;
    const char *node = records_of(inquiry->records, &attempt->host->node->meta)->ref;
    const struct tree *patch = tree_count(attempt->patch) > 0 ? attempt->patch : NULL;

    struct script script = {.inquiry = inquiry};
    if (attempt->ungates)
        VEC_PUSH(script.commands, kubectl_patch(inquiry, waiting->ref, NULL,
                                                "{\"spec\":{\"schedulingGates\":null}}"));
    for (const struct raise *raise = attempt->raises;
         raise < attempt->raises + attempt->raise_count; raise++)
        VEC_PUSH(script.commands,
                 kubectl_set_quota(inquiry, raise->quota->ref, raise->key, raise->amount));
    if (patch)
        add_patch(&script, owner, waiting, patch);
    add_moves(&script, attempt->moves, node);
    if (attempt->uncordons)
        text_list_add_once(&script.commands, kubectl_on(inquiry, "uncordon", node));

    struct fix fix = {summarise(attempt), attempt->host->name->text, patch,
                      .caveat = script.caveat};
    SPAN_COPY(&inquiry->arena, fix.commands, script.commands);
    VEC_FREE(script.commands);
    return fix;
}
