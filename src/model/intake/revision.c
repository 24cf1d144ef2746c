#include "model/intake/revision.h"

/* What the API server and kubectl add to a template, and a manifest need not repeat. */
/* clang-format off */
static const char *const ADDED_FIELDS[] = {
    "dnsPolicy", "restartPolicy", "schedulerName", "terminationGracePeriodSeconds",
    "serviceAccount", "imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy",
    "protocol", "defaultMode", "apiVersion", "scheme", "timeoutSeconds", "periodSeconds",
    "successThreshold", "failureThreshold", "type", "volumeMode", "divisor", "expirationSeconds",
    "kubectl.kubernetes.io/restartedAt", NULL};
/* clang-format on */

static bool is_void(const struct tree *tree)
{
    TREE_FOR_EACH (child, tree)
        if (!is_void(child) && !words_contain(ADDED_FIELDS, child->key))
            return false;
    return !tree || !tree->text || !*tree->text || tree->type == TREE_NULL ||
           (tree->type == TREE_BOOL && !tree->truth);
}

static bool scalars_equal(const struct tree *a, const struct tree *b)
{
    wide x, y;
    if (a->type == TREE_BOOL && b->type == TREE_BOOL)
        return a->truth == b->truth;
    return text_equal(a->text, b->text) ||
           (words_contain(WORDS("requests", "limits"), a->parent->key) &&
            quantity_parse(a->text, &x) && quantity_parse(b->text, &y) && x == y);
}

static bool same(const struct tree *draft, const struct tree *stored)
{
    if (!draft || !stored)
        return is_void(draft ? draft : stored);
    if (draft->text || stored->text)
        return draft->text && stored->text && scalars_equal(draft, stored);
    if (draft->type != TREE_MAP || stored->type != TREE_MAP) {
        const struct tree *a = draft->first, *b = stored->first;
        while (a && b && same(a, b))
            a = a->next, b = b->next;
        return !a && !b;
    }

    TREE_FOR_EACH (field, draft)
        if (!same(tree_get(draft, field->key), tree_get(stored, field->key)))
            return false;
    TREE_FOR_EACH (field, stored)
        if (!tree_get(draft, field->key) && !words_contain(ADDED_FIELDS, field->key) &&
            !is_void(field))
            return false;
    return true;
}

static bool is_deployment(const struct intake *intake, const struct tree *workload)
{
    return intake->finds_rollouts && tree_is_at(workload, "kind", KINDS[KIND_DEPLOYMENT].name);
}

static const struct tree *find_stored(const struct intake *intake, const struct tree *workload)
{
    SCOPED(buffer_free) struct buffer key = {0};
    object_put_key(&key, true, workload);
    return is_deployment(intake, workload) ? map_get(&intake->deployments, key.bytes) : NULL;
}

void revision_remember(struct intake *intake, const struct tree *workload)
{
    const struct tree *known = find_stored(intake, workload);
    if (!is_deployment(intake, workload) || tree_int_at(known, "metadata.generation", 0) >
                                                tree_int_at(workload, "metadata.generation", 0))
        return;
    SCOPED(buffer_free) struct buffer key = {0};
    object_put_key(&key, true, workload);
    map_put(&intake->deployments, arena_strdup(&intake->arena, key.bytes),
            tree_copy(&intake->arena, workload));
}

bool revision_is_edited_copy(const struct intake *intake, const struct tree *workload)
{
    const struct tree *known = find_stored(intake, workload);
    return known &&
           text_equal(tree_text_at(known, "metadata.generation"),
                      tree_text_at(workload, "metadata.generation")) &&
           !same(tree_get(workload, "spec"), tree_get(known, "spec"));
}

const struct tree *revision_replaced_by(const struct intake *intake, const struct tree *draft)
{
    const struct tree *known = find_stored(intake, draft);
    return known && !same(tree_at(draft, "spec.template"), tree_at(known, "spec.template")) ? known
                                                                                            : NULL;
}
