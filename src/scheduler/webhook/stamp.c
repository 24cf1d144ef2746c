#include "scheduler/webhook/stamp.h"

#include "model/manifest.h"
#include "model/pod/membership.h"

#define RESTART_ANNOTATION "kubectl.kubernetes.io/restartedAt"

/* Escapes no more than the policy's CEL can. */
static void put_name(struct buffer *out, const char *name)
{
    buffer_putc(out, '"');
    for (const char *c = text_or(name, ""); *c; c++) {
        if (*c == '"' || *c == '\\')
            buffer_putc(out, '\\');
        buffer_putc(out, *c);
    }
    buffer_putc(out, '"');
}

static const char *spell_requester(struct arena *arena, const struct tree *request)
{
    const struct tree *groups = tree_at(request, "userInfo.groups");
    SCOPED(buffer_free) struct buffer out = {0};
    buffer_puts(&out, "{\"user\":");
    put_name(&out, tree_text_at(request, "userInfo.username"));
    buffer_puts(&out, ",\"groups\":[");
    TREE_FOR_EACH (group, groups) {
        if (group != tree_first(groups))
            buffer_putc(&out, ',');
        put_name(&out, group->text);
    }
    buffer_puts(&out, "]}");
    return arena_strdup(arena, out.bytes);
}

/* All of a template but its stamp and the time of its last restart. */
static void put_substance(struct buffer *out, const struct tree *template)
{
    const struct tree *parts[] = {tree_get(template, "spec"), tree_at(template, "metadata.labels")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i])
            tree_put_identity(out, parts[i]);
        buffer_putc(out, '\n');
    }
    TREE_FOR_EACH (each, tree_at(template, "metadata.annotations"))
        if (each->key && !words_contain(WORDS(USER_ANNOTATION, RESTART_ANNOTATION), each->key))
            tree_put_identity(out, each);
}

/* Whether an update leaves the workload to its submitter. A new stamp would roll its pods, so one
 * is given only where they roll anyway; a restart gives one only to a template that has none. */
static bool keeps_submitter(const struct tree *before, const struct tree *after)
{
    SCOPED(buffer_free) struct buffer old = {0};
    SCOPED(buffer_free) struct buffer new = {0};
    put_substance(&old, before);
    put_substance(&new, after);
    return text_equal(old.bytes, new.bytes) &&
           (annotation_of(before, USER_ANNOTATION) ||
            text_equal(annotation_of(before, RESTART_ANNOTATION),
                       annotation_of(after, RESTART_ANNOTATION)));
}

/* A Deployment does not recognise a ReplicaSet whose template was edited, and makes another. */
static bool belongs_to_deployment(const struct tree *object)
{
    TREE_FOR_EACH (owner, tree_at(object, "metadata.ownerReferences"))
        if (tree_is_at(owner, "kind", "Deployment") && tree_true_at(owner, "controller"))
            return true;
    return false;
}

/* `pointer` leads to the template. A NULL `stamp` removes the one that is there. */
static struct ruling set_stamp(struct arena *arena, const char *pointer,
                               const struct tree *template, const char *stamp)
{
    if (text_equal(annotation_of(template, USER_ANNOTATION), stamp))
        return (struct ruling){.result = RULING_PASSED};

    const struct tree *given = tree_at(template, "metadata.annotations");
    struct tree *wanted = given && given->type == TREE_MAP ? tree_copy(arena, given)
                                                           : tree_new(arena, TREE_MAP, NULL, 0);
    tree_remove(wanted, USER_ANNOTATION);
    if (stamp)
        tree_set_text(arena, wanted, USER_ANNOTATION, stamp);

    /* The API server always sends a template's metadata, if only as {}. */
    struct tree *patch = tree_new(arena, TREE_LIST, NULL, 0);
    ruling_patch_set(arena, patch, arena_printf(arena, "%s/metadata/annotations", pointer), wanted);
    return (struct ruling){RULING_STAMPED, .patch = patch};
}

static struct ruling stamp_workload(struct arena *arena, const struct tree *request)
{
    bool is_nested = tree_is_at(request, "kind.kind", "CronJob");
    const char *path = is_nested ? "spec.jobTemplate.spec.template" : "spec.template";
    const struct tree *object = tree_get(request, "object"), *after = tree_at(object, path);
    const struct tree *before = tree_at(tree_get(request, "oldObject"), path);
    if (!after || (tree_is_at(request, "kind.kind", "ReplicaSet") && belongs_to_deployment(object)))
        return (struct ruling){.result = RULING_PASSED};

    /* What a Job runs cannot change. */
    bool keeps =
        before && (tree_is_at(request, "kind.kind", "Job") || keeps_submitter(before, after));
    return set_stamp(arena, is_nested ? "/spec/jobTemplate/spec/template" : "/spec/template", after,
                     keeps ? annotation_of(before, USER_ANNOTATION)
                           : spell_requester(arena, request));
}

struct ruling stamp_make(struct arena *arena, const struct admission_rules *rules,
                         const struct tree *request)
{
    if (!tree_is_at(request, "kind.kind", "Pod"))
        return stamp_workload(arena, request);

    const struct tree *pod = tree_get(request, "object");
    const char *scheduler = text_or(tree_text_at(pod, "spec.schedulerName"), "");
    return tree_is_at(request, "operation", "CREATE") &&
                   texts_contain(rules->scheduler_names, scheduler)
               ? set_stamp(arena, "", pod, spell_requester(arena, request))
               : (struct ruling){.result = RULING_PASSED};
}
