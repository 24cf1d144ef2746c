/* Looks up the pod's claims for the volume filters, and objects if one cannot be used anywhere.
 * Where there are several faults, the order is that in which kube-scheduler finds them. */
#include "engine/filter.h"

static bool is_owned_by(const struct claim *claim, const struct pod *pod)
{
    if (claim->owner_uid && *pod->meta.uid)
        return symbol_is(claim->owner_uid, pod->meta.uid);
    return symbol_is(claim->owner_name, pod->meta.name);
}

static struct refusal find_fault(const struct query *query, const struct pod_claim *wanted,
                                 const struct claim *claim)
{
    struct refusal fault = {.subject = wanted->name, .blocker = claim ? &claim->meta : NULL};
    if (!claim)
        fault.reason = REASON_CLAIM_NOT_MADE;
    else if (claim->lost)
        fault.reason = REASON_CLAIM_LOST;
    else if (claim->meta.deleted_ms)
        fault.reason = REASON_CLAIM_DELETING;
    else if (wanted->ephemeral && !is_owned_by(claim, query->pod))
        fault.reason = REASON_CLAIM_NOT_OWNED;
    return fault;
}

static void resolve(struct query *query, const struct pod_claim *wanted)
{
    const struct cluster *cluster = query->cluster;
    const struct claim *claim = cluster_get(cluster, KIND_CLAIM, wanted->key->text);
    struct refusal fault = find_fault(query, wanted, claim);
    if (!claim || fault.reason) {
        query_refuse_pod(query, fault);
        return;
    }

    struct resolved_claim resolved = {
        .claim = claim,
        .storage = cluster_get(cluster, KIND_STORAGE_CLASS, symbol_text(claim->traits.class_name)),
        .volume = claim->bound ? cluster_get(cluster, KIND_VOLUME, claim->volume_name->text) : NULL,
        .ephemeral = wanted->ephemeral,
    };
    query_needs_sound(query, &claim->meta);
    query_needs_sound(query, claim->bound ? (const void *)resolved.volume : resolved.storage);

    /* A claim that is yet to be made will be provisioned at once, if its class does not wait. */
    if (!claim->anticipated || !resolved.storage || !resolved.storage->provisioner ||
        resolved.storage->waits_for_pod)
        query->claims.items[query->claims.count++] = resolved;
}

static const void *prepare(struct query *query)
{
    const struct pod_volumes *volumes = query->pod->volumes;
    if (!volumes || volumes->claims.count == 0 || !query_needs(query, KIND_CLAIM) ||
        !query_needs(query, KIND_VOLUME) || !query_needs(query, KIND_STORAGE_CLASS))
        return NULL;

    FOR_EACH (wanted, volumes->claims)
        if (!wanted->ephemeral && !cluster_get(query->cluster, KIND_CLAIM, wanted->key->text))
            return query_refuse_pod(
                query, (struct refusal){REASON_CLAIM_MISSING, .subject = wanted->name});

    query->claims.items =
        arena_alloc(query->arena, volumes->claims.count, sizeof(struct resolved_claim));
    FOR_EACH (wanted, volumes->claims)
        resolve(query, wanted);

    FOR_EACH (resolved, query->claims) {
        const struct claim *claim = resolved->claim;
        bool waits = resolved->storage && resolved->storage->waits_for_pod && !claim->volume_name;
        if (!claim->bound && !waits)
            query_refuse_pod(query,
                             (struct refusal){REASON_CLAIM_UNBOUND, .blocker = &claim->meta});
    }
    FOR_EACH (resolved, query->claims)
        if (resolved->claim->bound && !resolved->volume && !resolved->ephemeral)
            query_refuse_pod(query,
                             (struct refusal){REASON_VOLUME_MISSING,
                                              .subject = resolved->claim->volume_name->text});
    return NULL;
}

const struct filter FILTER_CLAIMS = {.prepare = prepare};
