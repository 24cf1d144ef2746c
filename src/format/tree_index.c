#include "format/tree_index.h"

struct map tree_index(const struct tree *list, const char *key)
{
    struct map index = {0};
    TREE_FOR_EACH (item, list) {
        const char *text = tree_text_at(item, key);
        if (text && !map_get(&index, text))
            map_put(&index, text, (void *)item);
    }
    return index;
}
