/* Keeps the members of a gang to the rack or block that is being tried for it. */
#include "engine/filter.h"

static const void *prepare(struct query *query)
{
    return query->brief->domain;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    (void)query;
    const struct domain *domain = prepared;
    for (size_t i = 0; i < domain->count; i++) {
        struct label wanted = domain->labels[i];
        const struct label *found = labels_find(host->node->meta.labels, wanted.key);
        if (!found || found->value != wanted.value) {
            refuse_for_good(judgement,
                            (struct refusal){REASON_GANG_DOMAIN, .subject = wanted.key->text});
            return;
        }
    }
}

const struct filter FILTER_GANG_DOMAIN = {prepare, check, .by_shape = false};
