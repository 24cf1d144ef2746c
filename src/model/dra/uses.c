/* The claims that a pod names. */
#include "format/tree_index.h"
#include "model/dra/claim.h"

/* False if the controller has decided that the entry needs no claim. */
static bool decode_use(struct decoder *decoder, const struct tree *tree, const struct object *pod,
                       const struct map *statuses, const struct tree *entry, struct claim_use *ret)
{
    struct arena *scratch = &decoder->catalog->scratch;
    const char *own = symbol_text(decode_required(decoder, entry, "name"));
    const char *name = text_or(decode_text(decoder, entry, "resourceClaimName"), NULL);
    const struct tree *made = map_get(statuses, own);
    *ret = (struct claim_use){NULL, decode_symbol(decoder, entry, "resourceClaimTemplateName")};
    if (!name && ret->template_name && made && !(name = tree_text_at(made, "resourceClaimName")))
        return false;
    if (!name && ret->template_name && !object_was_stored(tree))
        name = arena_printf(scratch, "%s-%s", pod->name, own);
    if (name)
        ret->key = decode_intern(decoder, arena_printf(scratch, "%s/%s", pod->ns->text, name));
    return true;
}

struct claim_uses claim_uses_decode(struct decoder *decoder, const struct tree *tree,
                                    const struct object *pod)
{
    const struct tree *entries = decode_maps(decoder, tree_get(tree, "spec"), "resourceClaims");
    struct claim_uses uses = {0};
    if (!entries)
        return uses;

    SCOPED(map_free)
    struct map statuses = tree_index(tree_at(tree, "status.resourceClaimStatuses"), "name"),
               seen = {0};
    uses.items = arena_alloc(&decoder->arena, entries->count, sizeof(*uses.items));
    TREE_FOR_EACH (entry, entries) {
        struct claim_use use;
        if (decode_use(decoder, tree, pod, &statuses, entry, &use) &&
            !(use.key && map_put(&seen, use.key->text, uses.items)))
            uses.items[uses.count++] = use;
    }
    return uses;
}
