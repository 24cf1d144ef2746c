#include "explain/selection.h"

#include <ctype.h>

struct miss_list {
    struct label_miss *items;
    size_t count, capacity;
};

static void add_term_misses(struct miss_list *misses, const struct node_term *term, int position,
                            const struct node *node)
{
    struct labels labels = node->meta.labels;
    FOR_EACH (wanted, term->labels)
        if (!requirements_match((struct requirements){wanted, 1}, labels))
            VEC_PUSH(*misses,
                     (struct label_miss){*wanted, labels_find(labels, wanted->key), position,
                                         (int)(wanted - term->labels.items), false});
    FOR_EACH (wanted, term->fields)
        if (!node_term_matches(&(struct node_term){.fields = {wanted, 1}}, node->name, labels))
            VEC_PUSH(*misses, (struct label_miss){*wanted, .term = position, .by_name = true});
}

static void add_closest_term(struct miss_list *misses, const struct node_selector *selector,
                             const struct node *node)
{
    size_t before = misses->count, fewest = SIZE_MAX;
    int closest = -1;
    for (int i = 0; (size_t)i < selector->terms.count; i++) {
        add_term_misses(misses, &selector->terms.items[i], i, node);
        if (misses->count > before && misses->count < fewest)
            fewest = misses->count, closest = i;
        misses->count = before;
    }
    if (closest >= 0)
        add_term_misses(misses, &selector->terms.items[closest], closest, node);
}

struct label_misses label_misses_find(struct arena *arena, const struct affinity *affinity,
                                      const struct node *node)
{
    AUTO_VEC struct miss_list misses = {0};
    FOR_EACH (label, affinity->node_labels)
        if (!labels_include(node->meta.labels, (struct labels){label, 1}))
            VEC_PUSH(misses, (struct label_miss){{label->key, TEST_IN, {&label->value, 1}},
                                                 labels_find(node->meta.labels, label->key),
                                                 .term = IN_NODE_SELECTOR});
    if (!node_selector_matches(&affinity->nodes, node->name, node->meta.labels))
        add_closest_term(&misses, &affinity->nodes, node);

    struct label_misses result;
    SPAN_COPY(arena, result, misses);
    return result;
}

const char *label_miss_wanted(struct arena *arena, const struct label_miss *miss)
{
    static const char *const forms[][2] = {
        [TEST_IN] = {" in (", ")"},      [TEST_NOT_IN] = {" not in (", ")"},
        [TEST_EXISTS] = {" exists", ""}, [TEST_ABSENT] = {" is absent", ""},
        [TEST_ABOVE] = {" > ", ""},      [TEST_BELOW] = {" < ", ""},
    };
    const struct requirement *wanted = &miss->wanted;
    AUTO_VEC struct text_list values = {0};
    FOR_EACH (value, wanted->values)
        VEC_PUSH(values, symbol_text(*value));
    if (wanted->test == TEST_IN && values.count == 1)
        return arena_printf(arena, "%s=%s", symbol_text(wanted->key), values.items[0]);
    return arena_printf(arena, "%s%s%s%s", symbol_text(wanted->key), forms[wanted->test][0],
                        text_list_join(arena, &values, 4), forms[wanted->test][1]);
}

/* By the words that they share. One with a digit, such as "h100", tells more than "nvidia". */
static int likeness(const char *wanted, const char *found)
{
    int score = text_is_one_slip_from(wanted, found) ? 3 : text_nearest(wanted, &found, 1) ? 2 : 0;
    while (*wanted) {
        size_t length = 0;
        bool has_digit = false;
        for (; isalnum((unsigned char)wanted[length]); length++)
            has_digit = has_digit || isdigit((unsigned char)wanted[length]);
        AUTO_FREE char *word = xasprintf("%.*s", (int)length, wanted);
        if (length > 1 && text_mentions(found, word))
            score += has_digit ? 4 : 1;
        wanted += GREATER(length, 1);
    }
    return score;
}

int label_miss_likeness(const struct label_miss *miss)
{
    int best = 0;
    FOR_EACH (value, miss->wanted.values) {
        int score = miss->found && miss->wanted.test == TEST_IN
                        ? likeness(symbol_text(*value), symbol_text(miss->found->value))
                        : 0;
        best = GREATER(best, score);
    }
    return best;
}

const struct label *label_miss_other_key(const struct label_miss *miss, const struct node *node)
{
    if (miss->found || miss->by_name || miss->wanted.test != TEST_IN)
        return NULL;
    const struct label *same_value = NULL;
    FOR_EACH (label, node->meta.labels) {
        const char *key = symbol_text(label->key), *value = symbol_text(label->value);
        if (!symbols_contain(miss->wanted.values, label->value))
            continue;
        if (text_nearest(symbol_text(miss->wanted.key), &key, 1))
            return label;
        if (!same_value && strlen(value) > 2 && !words_contain(WORDS("true", "false"), value))
            same_value = label;
    }
    return same_value;
}
