#include "operator/covers.h"

#include "base/text.h"
#include "model/quantity.h"

/* The API server leaves out what is empty, and respells quantities. */
static bool covers_scalar(const struct tree *live, const struct tree *wanted)
{
    if (!live || !live->text)
        return !live && (!wanted->text || words_contain(WORDS("", "false"), wanted->text));
    wide a, b;
    bool is_quantity = words_contain(WORDS("requests", "limits"), text_or(wanted->parent->key, ""));
    return text_equal(live->text, wanted->text) ||
           (is_quantity && wanted->text && quantity_parse(live->text, &a) &&
            quantity_parse(wanted->text, &b) && a == b);
}

/* A list of named things is merged by name, and any other is replaced whole. No further container
 * is let be. */
static bool covers_list(const struct tree *live, const struct tree *wanted)
{
    bool is_merged = tree_get(tree_first(wanted), "name");
    const struct tree *next = tree_first(live);
    if ((!is_merged || text_equal(wanted->key, "containers")) &&
        tree_count(live) != tree_count(wanted))
        return false;
    TREE_FOR_EACH (item, wanted) {
        if (!covers(is_merged ? tree_find(live, "name", tree_text_at(item, "name")) : next, item))
            return false;
        next = next ? next->next : NULL;
    }
    return true;
}

bool covers(const struct tree *live, const struct tree *wanted)
{
    if (wanted->type == TREE_LIST)
        return covers_list(live, wanted);
    if (wanted->type != TREE_MAP)
        return covers_scalar(live, wanted);
    bool is_replaced_whole =
        words_contain(WORDS("nodeSelector", "selector"), text_or(wanted->key, ""));
    if (is_replaced_whole && tree_count(live) != tree_count(wanted))
        return false;
    TREE_FOR_EACH (entry, wanted)
        if (!covers(tree_get(live, entry->key), entry))
            return false;
    return true;
}
