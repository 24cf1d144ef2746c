#include "model/budget.h"

#include "model/pod/pod.h"

static symbol decode_key(struct decoder *decoder, const struct tree *entry)
{
    return decode_intern(decoder, entry->key);
}

static struct portion decode_portion(struct decoder *decoder, const struct tree *spec,
                                     const char *key)
{
    const char *text = decode_text(decoder, spec, key);
    if (!text || !text_ends_with(text, "%"))
        return (struct portion){decode_count(decoder, spec, key, 0), .present = text != NULL};

    int64_t percent = 0;
    if (!text_to_int(arena_strndup(&decoder->catalog->scratch, text, strlen(text) - 1), &percent) ||
        percent < 0 || percent > 100)
        decode_fail(decoder, tree_get(spec, key), "expected a percentage from 0%% to 100%%");
    return (struct portion){(int32_t)percent, true, true};
}

void budget_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct budget *budget = (struct budget *)object;
    const struct tree *status = decode_map(decoder, tree, "status");
    budget->selector = selector_decode(decoder, decode_map(decoder, tree, "spec"), "selector");
    budget->disruptions_allowed = decode_int(decoder, status, "disruptionsAllowed", 0);
    DECODE_EACH(decoder, budget->disrupted, decode_map(decoder, status, "disruptedPods"),
                decode_key);
    if (!object_was_stored(tree) && !tree_get(status, "disruptionsAllowed")) {
        budget->min_available = decode_portion(decoder, tree_get(tree, "spec"), "minAvailable");
        budget->max_unavailable = decode_portion(decoder, tree_get(tree, "spec"), "maxUnavailable");
    }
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

static int64_t portion_of(struct portion portion, int64_t pods)
{
    return portion.is_percent ? (pods * portion.amount + 99) / 100 : portion.amount;
}

int64_t budget_allowance(const struct budget *budget, const struct map *pods,
                         const struct map *evicted)
{
    int64_t expected = 0, running = 0;
    MAP_FOR_EACH (const struct object, pod, evicted)
        expected += budget_covers(budget, pod);
    if (!budget->min_available.present && !budget->max_unavailable.present)
        return budget->disruptions_allowed - expected;

    MAP_FOR_EACH (const struct pod, pod, pods) {
        if (!pod->finished && budget_covers(budget, &pod->meta) &&
            !map_get(evicted, pod->meta.key)) {
            expected++;
            running += pod_is_resident(pod) && !pod->meta.deleted_ms;
        }
    }
    if (budget->min_available.present)
        return running - portion_of(budget->min_available, expected);
    return portion_of(budget->max_unavailable, expected) - (expected - running);
}
