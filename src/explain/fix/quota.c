/* The remedy that changes a quota, and leaves the pod as it is. */
#include <inttypes.h>

#include "explain/fix/attempt.h"

bool remedy_raise_quota(struct attempt *attempt, const struct refusal *refusal)
{
    struct inquiry *inquiry = attempt->inquiry;
    struct raise raise = {
        records_of(inquiry->records, refusal->blocker),
        arena_strdup(&inquiry->arena, refusal->subject),
        inquiry_text(inquiry, "%" PRId64, refusal->total - refusal->free + refusal->asked),
    };
    if (!attempt_note(attempt, 45, "raise %s in the ResourceQuota %s from %" PRId64 " to %s",
                      raise.key, refusal->blocker->key, refusal->total, raise.amount))
        return false;
    attempt->raises[attempt->raise_count++] = raise;
    return true;
}

void attempt_raise_quotas(const struct attempt *attempt)
{
    struct cluster *cluster = attempt->inquiry->cluster;
    for (size_t i = 0; i < attempt->raise_count; i++) {
        const struct record *quota = attempt->raises[i].quota;
        SCOPED(arena_free) struct arena arena = {0};
        struct tree *tree = tree_copy(&arena, record_tree(quota));
        for (const struct raise *raise = attempt->raises; raise <= attempt->raises + i; raise++)
            if (raise->quota == quota)
                tree_set_text(&arena, tree_ensure_at(&arena, tree, "spec.hard"), raise->key,
                              raise->amount);

        AUTO(object_release)
        const struct object *raised = object_decode(&cluster->catalog, KIND_QUOTA, tree);
        cluster_put(cluster, raised);
    }
}
