/* Disks that two pods of a node cannot share, and claims that only one pod may use. */
#include "engine/census.h"
#include "engine/filter.h"

struct sole_claims {
    SPAN(const struct probe *) users;
};

static int32_t count_users(const struct query *query, const void *claim_key,
                           const struct host *host)
{
    (void)query;
    int32_t count = 0;
    FOR_EACH (resident, host->residents)
        if (resident->pod->volumes)
            FOR_EACH (claim, resident->pod->volumes->claims)
                count += !claim->ephemeral && symbol_is(claim->key, claim_key);
    return count;
}

static const void *prepare(struct query *query)
{
    if (!query->pod->volumes)
        return NULL;

    struct sole_claims *sole = ARENA_NEW(query->arena, struct sole_claims);
    sole->users.items = arena_alloc(query->arena, query->claims.count, sizeof(*sole->users.items));
    FOR_EACH (resolved, query->claims) {
        const char *key = resolved->claim->meta.key;
        if (!resolved->ephemeral && resolved->claim->traits.access_modes & ACCESS_ONE_POD)
            sole->users.items[sole->users.count++] = probe_open(
                query, arena_printf(query->arena, "users %s", key), NULL, count_users, key);
    }
    return sole->users.count + query->pod->volumes->disks.count > 0 ? sole : NULL;
}

static bool conflicts(const struct pod_disk *wanted, const struct pod *other)
{
    if (other->volumes)
        FOR_EACH (taken, other->volumes->disks)
            if (taken->identity == wanted->identity && !(taken->shareable && wanted->shareable))
                return true;
    return false;
}

static void check(const struct query *query, const void *prepared, const struct host *host,
                  struct judgement *judgement)
{
    FOR_EACH (wanted, query->pod->volumes->disks) {
        FOR_EACH (resident, host->residents) {
            if (conflicts(wanted, resident->pod)) {
                refuse(judgement, (struct refusal){REASON_DISK_CONFLICT, wanted->identity->text,
                                                   .blocker = &resident->pod->meta});
                return;
            }
        }
    }

    const struct sole_claims *sole = prepared;
    FOR_EACH (users, sole->users)
        if (probe_total(*users) > 0)
            refuse(judgement, (struct refusal){.reason = REASON_CLAIM_IN_USE});
}

const struct filter FILTER_VOLUME_CONFLICTS = {.prepare = prepare, .check = check};
