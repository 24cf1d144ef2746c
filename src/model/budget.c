#include "model/budget.h"

static symbol decode_key(struct decoder *decoder, const struct tree *entry)
{
    return decode_intern(decoder, entry->key);
}

void budget_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct budget *budget = (struct budget *)object;
    const struct tree *status = decode_map(decoder, tree, "status");
    budget->selector = selector_decode(decoder, decode_map(decoder, tree, "spec"), "selector");
    budget->disruptions_allowed = decode_int(decoder, status, "disruptionsAllowed", 0);
    DECODE_EACH(decoder, budget->disrupted, decode_map(decoder, status, "disruptedPods"),
                decode_key);
}

bool budget_covers(const struct budget *budget, const struct object *pod)
{
    if (budget->meta.ns != pod->ns || !selector_matches(&budget->selector, pod->labels))
        return false;
    FOR_EACH (name, budget->disrupted)
        if (symbol_is(*name, pod->name))
            return false;
    return true;
}
