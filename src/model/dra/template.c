#include "model/dra/template.h"

const struct tree *claim_imagine(struct arena *arena, const struct cluster *cluster,
                                 const struct pod *pod, const struct claim_use *use)
{
    const char *ns = pod->meta.ns->text;
    if (!use->template_name || !use->key || cluster_get(cluster, KIND_DEVICE_CLAIM, use->key->text))
        return NULL;
    const struct kept *template = cluster_get(
        cluster, KIND_DEVICE_TEMPLATE, arena_printf(arena, "%s/%s", ns, use->template_name->text));
    const struct tree *spec = template ? tree_at(template->tree, "spec.spec") : NULL;
    if (!spec)
        return NULL;

    struct tree *claim = tree_new(arena, TREE_MAP, NULL, spec->line);
    struct tree *metadata = tree_ensure(arena, claim, "metadata", TREE_MAP);
    struct tree *owner =
        tree_append_map(arena, tree_ensure(arena, metadata, "ownerReferences", TREE_LIST));
    tree_set_text(arena, metadata, "name", use->key->text + strlen(ns) + 1);
    tree_set_text(arena, metadata, "namespace", ns);
    tree_set_text(arena, owner, "name", pod->meta.name);
    tree_set(claim, "spec", tree_copy(arena, spec));
    return claim;
}
