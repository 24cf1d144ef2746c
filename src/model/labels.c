#include "model/labels.h"

#include "base/text.h"

static int compare_labels(const void *a, const void *b)
{
    return symbol_compare(((const struct label *)a)->key, ((const struct label *)b)->key);
}

static struct label decode_label(struct decoder *decoder, const struct tree *entry)
{
    return (struct label){decode_intern(decoder, entry->key), decode_symbol(decoder, entry, NULL)};
}

struct labels labels_decode(struct decoder *decoder, const struct tree *parent, const char *key)
{
    struct labels labels;
    DECODE_EACH(decoder, labels, decode_map(decoder, parent, key), decode_label);
    SORT(labels, compare_labels);
    return labels;
}

const struct label *labels_find(struct labels labels, symbol key)
{
    FOR_EACH (label, labels)
        if (label->key == key)
            return label;
    return NULL;
}

const struct label *labels_find_text(struct labels labels, const char *key)
{
    FOR_EACH (label, labels)
        if (symbol_is(label->key, key))
            return label;
    return NULL;
}

bool labels_include(struct labels labels, struct labels subset)
{
    FOR_EACH (wanted, subset) {
        const struct label *label = labels_find(labels, wanted->key);
        if (!label || label->value != wanted->value)
            return false;
    }
    return true;
}

bool labels_equal(struct labels a, struct labels b)
{
    return SPAN_EQUAL(a, b);
}

static struct requirement decode_requirement(struct decoder *decoder, const struct tree *item)
{
    const char *const *tests = WORDS("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt");
    struct requirement requirement = {.key = decode_required(decoder, item, "key")};
    decode_required(decoder, item, "operator");
    requirement.test = (enum requirement_test)decode_choice(decoder, item, "operator", tests, 0);
    requirement.values = decode_symbols(decoder, item, "values");

    if (requirement.test <= TEST_NOT_IN && requirement.values.count == 0)
        decode_flaw(decoder, item, "%s needs \"values\"", tests[requirement.test]);
    if (requirement.test >= TEST_ABOVE && requirement.values.count != 1)
        decode_flaw(decoder, item, "%s needs exactly one value", tests[requirement.test]);
    return requirement;
}

static struct requirements decode_requirements(struct decoder *decoder, const struct tree *parent,
                                               const char *key)
{
    struct requirements requirements;
    DECODE_EACH(decoder, requirements, decode_maps(decoder, parent, key), decode_requirement);
    return requirements;
}

static bool exceeds(symbol larger, symbol smaller)
{
    int64_t a, b;
    return text_to_int(symbol_text(larger), &a) && text_to_int(symbol_text(smaller), &b) && a > b;
}

/* `label` is NULL if the key is absent. */
static bool requirement_holds(const struct requirement *requirement, const struct label *label)
{
    struct symbols values = requirement->values;
    switch (requirement->test) {
    case TEST_IN:
        return label && symbols_contain(values, label->value);
    case TEST_NOT_IN:
        return !label || !symbols_contain(values, label->value);
    case TEST_EXISTS:
        return label;
    case TEST_ABSENT:
        return !label;
    case TEST_ABOVE:
        return label && values.count == 1 && exceeds(label->value, values.items[0]);
    case TEST_BELOW:
        return label && values.count == 1 && exceeds(values.items[0], label->value);
    }
    return false;
}

bool requirements_match(struct requirements requirements, struct labels labels)
{
    FOR_EACH (requirement, requirements)
        if (!requirement_holds(requirement, labels_find(labels, requirement->key)))
            return false;
    return true;
}

struct requirement *requirements_lengthen(struct arena *arena, struct requirements *requirements,
                                          size_t more)
{
    struct requirements old = *requirements;
    SPAN_ALLOC(arena, *requirements, old.count + more);
    if (old.count > 0)
        memcpy(requirements->items, old.items, old.count * sizeof(*old.items));
    return requirements->items + old.count;
}

struct selector selector_decode(struct decoder *decoder, const struct tree *parent, const char *key)
{
    const struct tree *tree = decode_map(decoder, parent, key);
    struct selector selector = {
        .present = tree != NULL,
        .requirements = decode_requirements(decoder, tree, "matchExpressions"),
    };
    struct labels labels = labels_decode(decoder, tree, "matchLabels");
    struct requirement *next =
        requirements_lengthen(&decoder->arena, &selector.requirements, labels.count);
    FOR_EACH (label, labels)
        *next++ = (struct requirement){label->key, TEST_IN, {&label->value, 1}};
    return selector;
}

void selector_require(struct decoder *decoder, struct selector *selector, symbol key,
                      enum requirement_test test, symbol value)
{
    struct symbols values = {arena_copy(&decoder->arena, &value, 1, sizeof(value)), 1};
    *requirements_lengthen(&decoder->arena, &selector->requirements, 1) =
        (struct requirement){key, test, values};
}

bool selector_mentions(const struct selector *selector, symbol key)
{
    FOR_EACH (requirement, selector->requirements)
        if (requirement->key == key)
            return true;
    return false;
}

bool selector_matches(const struct selector *selector, struct labels labels)
{
    return selector->present && requirements_match(selector->requirements, labels);
}

bool selector_tree_matches(struct catalog *catalog, const struct tree *selector,
                           struct labels labels)
{
    struct decoder decoder = {.catalog = catalog};
    struct selector decoded = selector_decode(&decoder, selector, NULL);
    bool matches = !selector || selector_matches(&decoded, labels);

    struct storage storage;
    decoder_finish(&decoder, &storage);
    storage_free(&storage);
    return matches;
}

void selector_put_identity(struct buffer *out, const struct selector *selector)
{
    buffer_putc(out, selector->present ? '(' : '-');
    FOR_EACH (requirement, selector->requirements) {
        buffer_printf(out, "%d", requirement->test);
        text_put_quoted(out, symbol_text(requirement->key));
        FOR_EACH (value, requirement->values)
            text_put_quoted(out, symbol_text(*value));
    }
}

struct node_term node_term_decode(struct decoder *decoder, const struct tree *term)
{
    struct node_term decoded = {.labels = decode_requirements(decoder, term, "matchExpressions")};
    decoded.fields = decode_requirements(decoder, term, "matchFields");
    FOR_EACH (field, decoded.fields)
        if (!symbol_is(field->key, "metadata.name"))
            decode_flaw(decoder, tree_get(term, "matchFields"), "the only field is metadata.name");
    return decoded;
}

struct node_selector node_selector_decode(struct decoder *decoder, const struct tree *parent,
                                          const char *key)
{
    const struct tree *tree = decode_map(decoder, parent, key);
    struct node_selector selector = {.present = tree != NULL};
    DECODE_EACH(decoder, selector.terms, decode_maps(decoder, tree, "nodeSelectorTerms"),
                node_term_decode);
    return selector;
}

bool node_term_matches(const struct node_term *term, symbol name, struct labels labels)
{
    FOR_EACH (field, term->fields)
        if (name && !requirement_holds(field, &(struct label){field->key, name}))
            return false;
    return term->labels.count + term->fields.count > 0 && requirements_match(term->labels, labels);
}

bool node_selector_matches(const struct node_selector *selector, symbol name, struct labels labels)
{
    FOR_EACH (term, selector->terms)
        if (node_term_matches(term, name, labels))
            return true;
    return !selector->present;
}
