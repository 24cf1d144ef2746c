/* The agent notes which labels are its own in an annotation, so it removes no others. */
#include <inttypes.h>

#include "agent/state.h"
#include "net/clock.h"

#define NFD_LABELS "nfd.node.kubernetes.io/feature-labels"
#define TIMESTAMP "nvidia.com/gfd.timestamp"

/* While a driver or a card is away its labels stay, so that pods that select them do too. */
static bool is_in_doubt(const struct supply *supply, bool has_labels)
{
    const struct gpu_set *set = hardware_set(supply->hardware);
    if (!gpu_set_works(set))
        return !set || set->checks.count > 0;
    return has_labels && stock_has_absentees(&supply->stock);
}

/* False if they are on the node already. */
static bool wish_labels(const struct gpu_set *set, const struct tree *node, struct texts foreign,
                        struct node_wish *wish, struct text_list *own)
{
    bool differ = false;
    FOR_EACH (label, set->labels) {
        if (texts_contain(foreign, label->key))
            continue;
        differ |= !text_equal(label_of(node, label->key), label->value);
        VEC_PUSH(wish->labels, *label);
        VEC_PUSH(*own, label->key);
    }
    return differ;
}

void labeller_wish(struct agent *agent, struct node_wish *wish)
{
    struct arena *arena = &agent->pass;
    const struct tree *node = publisher_node(agent->publisher);
    struct texts before =
        text_split(arena, text_or(annotation_of(node, OWN_LABELS_ANNOTATION), ""), ',');
    struct texts foreign = text_split(arena, text_or(annotation_of(node, NFD_LABELS), ""), ',');

    AUTO_VEC struct text_list own = {0};
    FOR_EACH_SUPPLY (supply, agent) {
        size_t start = own.count;
        FOR_EACH (key, before)
            if (strstr(*key, VENDORS[supply->backend->vendor].prefix))
                VEC_PUSH(own, *key);
        if (is_in_doubt(supply, own.count > start))
            continue;

        own.count = start;
        bool differ = wish_labels(hardware_set(supply->hardware), node, foreign, wish, &own);
        if (supply->backend->vendor != VENDOR_NVIDIA || own.count == start ||
            texts_contain(foreign, TIMESTAMP))
            continue;
        VEC_PUSH(own, TIMESTAMP);
        if (differ || !label_of(node, TIMESTAMP))
            VEC_PUSH(wish->labels,
                     (struct gpu_label){TIMESTAMP,
                                        arena_printf(arena, "%" PRId64, clock_wall_ms() / 1000)});
    }

    FOR_EACH (key, before)
        if (vendor_owns_label(*key) && !text_list_contains(&own, *key) &&
            !texts_contain(foreign, *key))
            VEC_PUSH(wish->labels, (struct gpu_label){*key, NULL});

    SCOPED(buffer_free) struct buffer list = {0};
    SORT(own, text_compare_indirect);
    FOR_EACH (key, own)
        buffer_printf(&list, "%s%s", list.length ? "," : "", *key);
    VEC_PUSH(wish->annotations,
             (struct gpu_label){OWN_LABELS_ANNOTATION,
                                list.length ? arena_strdup(arena, list.bytes) : NULL});
}
