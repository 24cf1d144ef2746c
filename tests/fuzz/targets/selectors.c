/* {"labels": ..., "selector": ..., "nodes": ...}. A label selector that is sound selects as a plain
 * reading of its tree does. */
#include "fuzz.h"
#include "model/labels.h"

/* NULL if the label is absent. */
static const char *value_of(const struct tree *labels, const char *key)
{
    TREE_FOR_EACH (label, labels)
        if (text_equal(label->key, key))
            return text_or(label->text, "");
    return NULL;
}

static bool repeats_a_key(const struct tree *labels)
{
    TREE_FOR_EACH (label, labels)
        for (const struct tree *later = label->next; later; later = later->next)
            if (text_equal(label->key, later->key))
                return true;
    return false;
}

static bool holds(const struct tree *expression, const struct tree *labels)
{
    const char *value = value_of(labels, tree_text_at(expression, "key"));
    const char *test = tree_text_at(expression, "operator");
    const struct tree *values = tree_get(expression, "values");
    bool is_listed = false;
    TREE_FOR_EACH (each, values)
        is_listed |= text_equal(text_or(each->text, ""), value);

    if (text_ends_with(test, "In"))
        return is_listed == text_equal(test, "In");
    if (strstr(test, "Exist"))
        return (value != NULL) == text_equal(test, "Exists");
    int64_t own, bound;
    return value && text_to_int(value, &own) &&
           text_to_int(text_or(values->first->text, ""), &bound) &&
           (text_equal(test, "Gt") ? own > bound : own < bound);
}

static bool selects(const struct tree *selector, const struct tree *labels)
{
    TREE_FOR_EACH (wanted, tree_get(selector, "matchLabels"))
        if (!text_equal(value_of(labels, wanted->key), text_or(wanted->text, "")))
            return false;
    TREE_FOR_EACH (expression, tree_get(selector, "matchExpressions"))
        if (!holds(expression, labels))
            return false;
    return selector;
}

void fuzz_selectors(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    const struct tree *input = fuzz_parse_json(arena, bytes), *given = tree_get(input, "labels");
    SCOPED(catalog_free) struct catalog catalog = {0};
    struct decoder decoder = {.catalog = &catalog};
    struct labels labels = labels_decode(&decoder, input, "labels");
    struct selector selector = selector_decode(&decoder, input, "selector");
    bool matches = selector_matches(&selector, labels);
    if (decoder.fault.soundness == SOUND && !repeats_a_key(given))
        assert(matches == selects(tree_get(input, "selector"), given));

    struct node_selector nodes = node_selector_decode(&decoder, input, "nodes");
    if (node_selector_matches(&nodes, decode_intern(&decoder, "node"), labels))
        assert(node_selector_matches(&nodes, NULL, labels));

    SCOPED(storage_free) struct storage storage;
    decoder_finish(&decoder, &storage);
}
