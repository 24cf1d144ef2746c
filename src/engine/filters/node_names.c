/* Node affinity that lists nodes by name, as a DaemonSet's does. Kubernetes rules out the others
 * before any filter runs, and counts them under a reason of their own. */
#include "engine/filter.h"

/* Whether all of the term's lists hold the name. */
static bool term_lists(const struct node_term *term, symbol name)
{
    FOR_EACH (field, term->fields)
        if (field->test == TEST_IN && !symbols_contain(field->values, name))
            return false;
    return true;
}

static const struct requirement *first_list(const struct node_term *term)
{
    FOR_EACH (field, term->fields)
        if (field->test == TEST_IN)
            return field;
    return NULL;
}

static const void *prepare(struct query *query)
{
    const struct node_selector *selector = &query->shape->affinity.nodes;
    bool names_any = false;
    FOR_EACH (term, selector->terms) {
        const struct requirement *list = first_list(term);
        if (!list)
            return NULL;
        FOR_EACH (name, list->values)
            names_any = names_any || term_lists(term, *name);
    }

    if (selector->terms.count > 0 && !names_any)
        query_refuse_pod(query, (struct refusal){.reason = REASON_TERMS_CONFLICT});
    return names_any ? selector : NULL;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)query;
    const struct node_selector *selector = prepared;
    FOR_EACH (term, selector->terms)
        if (term_lists(term, host->name))
            return;
    refuse_for_good(judgement, (struct refusal){.reason = REASON_NOT_NAMED});
}

const struct filter FILTER_NODE_NAMES = {prepare, check, .by_shape = true};
