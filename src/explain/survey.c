#include "explain/survey.h"

#include "explain/selection.h"

enum {
    /* What one blocker adds to a node's distance, beside as much again for how wide it is. */
    STEP = 1000
};

static int64_t width_of(const struct refusal *refusal)
{
    if (refusal->reason == REASON_INSUFFICIENT && refusal->total == 0)
        return (int64_t)STEP * 4;
    if (refusal->asked > refusal->free && refusal->total > 0)
        return STEP - (int64_t)((wide)GREATER(refusal->free, 0) * STEP / refusal->asked);
    return STEP / 2;
}

static int64_t measure(struct survey *survey, const struct blocked_node *node)
{
    int64_t distance = 0;
    bool misses_labels = false;
    FOR_EACH (refusal, node->refusals) {
        distance += STEP + width_of(refusal);
        misses_labels |= refusal->reason == REASON_NODE_AFFINITY;
    }
    struct label_misses misses = {0};
    if (misses_labels)
        misses = label_misses_find(&survey->arena, &survey->pod->shape->affinity, node->host->node);
    FOR_EACH (miss, misses) {
        int likeness = label_miss_other_key(miss, node->host->node) ? 9 : label_miss_likeness(miss);
        distance -= (int64_t)LESSER(likeness, 9) * (STEP / 10);
    }
    return distance;
}

static void put_signature(struct buffer *out, const struct refusals *refusals)
{
    FOR_EACH (refusal, *refusals) {
        buffer_putc(out, (char)('A' + refusal->reason));
        buffer_puts(out, refusal->total == 0 ? "0" : refusal_is_of_room(refusal) ? "<" : ">");
        buffer_puts(out, text_or(refusal->subject, ""));
        buffer_putc(out, '\n');
    }
}

static int compare_nodes(const void *left, const void *right)
{
    const struct blocked_node *a = *(const struct blocked_node *const *)left;
    const struct blocked_node *b = *(const struct blocked_node *const *)right;
    return a->distance != b->distance ? COMPARE(a->distance, b->distance) : COMPARE(a, b);
}

static int compare_groups(const void *a, const void *b)
{
    return compare_nodes(((const struct node_group *)a)->nodes.items,
                         ((const struct node_group *)b)->nodes.items);
}

static void group_nodes(struct survey *survey)
{
    SCOPED(map_free) struct map positions = {0};
    SCOPED(buffer_free) struct buffer signature = {0};
    FOR_EACH (node, survey->nodes) {
        if (node->refusals.count == 0)
            continue;
        buffer_truncate(&signature, 0);
        put_signature(&signature, &node->refusals);
        size_t *position = map_get(&positions, signature.bytes);
        if (!position) {
            position = arena_copy(&survey->arena, &survey->groups.count, 1, sizeof(*position));
            map_put(&positions, arena_strdup(&survey->arena, signature.bytes), position);
            VEC_PUSH(survey->groups, (struct node_group){0});
        }
        VEC_PUSH(survey->groups.items[*position].nodes, node);
    }
    FOR_EACH (group, survey->groups)
        SORT(group->nodes, compare_nodes);
    SORT(survey->groups, compare_groups);
}

struct survey survey_make(struct inquiry *inquiry, const struct pod *pod)
{
    const struct host *const *hosts = (const struct host *const *)inquiry->cluster->nodes.items;
    size_t count = inquiry->cluster->nodes.count;
    AUTO_FREE struct refusals *refusals = xcalloc(count, sizeof(*refusals));
    struct survey survey = {pod, .objection =
                                     engine_inspect(inquiry->engine, pod, hosts, count, refusals)};
    if (survey.objection.reason)
        return survey;

    SPAN_ALLOC(&survey.arena, survey.nodes, count);
    for (size_t i = 0; i < count; i++) {
        struct blocked_node *node = &survey.nodes.items[i];
        *node = (struct blocked_node){hosts[i], .refusals = refusals[i]};
        node->distance = measure(&survey, node);
    }
    group_nodes(&survey);
    return survey;
}

void survey_free(struct survey *survey)
{
    FOR_EACH (node, survey->nodes)
        VEC_FREE(node->refusals);
    FOR_EACH (group, survey->groups)
        VEC_FREE(group->nodes);
    VEC_FREE(survey->groups);
    arena_free(&survey->arena);
    *survey = (struct survey){0};
}
