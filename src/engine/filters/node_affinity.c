/* spec.nodeSelector and required node affinity. */
#include "engine/filter.h"

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)prepared;
    const struct affinity *affinity = &query->shape->affinity;
    struct labels labels = host->node->meta.labels;

    FOR_EACH (label, affinity->node_labels)
        if (!labels_include(labels, (struct labels){label, 1}))
            refuse_for_good(judgement, (struct refusal){REASON_NODE_AFFINITY,
                                                        .subject = symbol_text(label->key)});
    if (!node_selector_matches(&affinity->nodes, host->name, labels))
        refuse_for_good(judgement, (struct refusal){.reason = REASON_NODE_AFFINITY});
}

const struct filter FILTER_NODE_AFFINITY = {.check = check, .by_shape = true};
