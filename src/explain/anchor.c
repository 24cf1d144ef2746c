#include "explain/anchor.h"

#define AUTOSCALER_PREFIX "cluster-autoscaler.kubernetes.io/"

enum {
    SYSTEM_CRITICAL_PRIORITY = 2000000000
};

/* By which people keep autoscalers and deschedulers off a pod. A NULL value stands for any. */
static const struct {
    const char *key, *value;
} MARKS[] = {
    {AUTOSCALER_PREFIX "safe-to-evict", "false"},
    {"karpenter.sh/do-not-disrupt", "true"},
    {"karpenter.sh/do-not-evict", "true"},
    {"descheduler.alpha.kubernetes.io/prefer-no-eviction", NULL},
};

/* An older dump has blanked the values. */
static const char *find_mark(const struct record *pod)
{
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        const char *value = record_annotation(pod, MARKS[i].key);
        if (value && (!MARKS[i].value || !*value || text_equal(value, MARKS[i].value)))
            return MARKS[i].key;
    }
    return NULL;
}

/* An emptyDir in memory is how a GPU pod gets its /dev/shm, and holds nothing to keep. */
static const char *find_local_volume(struct arena *arena, const struct record *pod)
{
    struct texts spared = text_split(
        arena, text_or(record_annotation(pod, AUTOSCALER_PREFIX "safe-to-evict-local-volumes"), ""),
        ',');
    TREE_FOR_EACH (volume, record_at(pod, "spec.volumes")) {
        const char *name = text_or(tree_text_at(volume, "name"), "");
        bool is_local =
            tree_get(volume, "hostPath") || tree_get(volume, "ephemeral") ||
            (tree_get(volume, "emptyDir") && !tree_is_at(volume, "emptyDir.medium", "Memory"));
        if (is_local && !texts_contain(spared, name))
            return name;
    }
    return NULL;
}

static const char *find_loss(struct inquiry *inquiry, const struct pod *pod,
                             const struct record *record, struct losses accepted)
{
    if (text_equal(record_annotation(record, AUTOSCALER_PREFIX "safe-to-evict"), "true"))
        return NULL;
    if (!accepted.progress && !pod_is_service(pod))
        return inquiry_text(inquiry, "would lose its progress in %s %s (see --move-jobs)",
                            pod->owner_kind->text, symbol_text(pod->owner_name));
    const char *volume = accepted.local_data ? NULL : find_local_volume(&inquiry->arena, record);
    return volume
               ? inquiry_text(inquiry, "would lose its volume %s (see --move-local-data)", volume)
               : NULL;
}

static bool names_a_claim(const struct pod *pod)
{
    FOR_EACH (use, pod->claims)
        if (!use->template_name)
            return true;
    return false;
}

const char *anchor_of(struct inquiry *inquiry, const struct pod *pod, struct losses accepted)
{
    const struct record *record = records_of(inquiry->records, &pod->meta);
    if (pod->meta.deleted_ms)
        return "is terminating already";
    if (pod->tied_to_node)
        return symbol_is(pod->owner_kind, "DaemonSet") ? "belongs to a DaemonSet"
                                                       : "is a static pod";
    if (!pod->owner_kind || !record)
        return "has no controller to replace it";
    if (pod->priority >= SYSTEM_CRITICAL_PRIORITY)
        return "is system-critical";
    if (record->gang && records_gang(inquiry->records, record->ns, record->gang)->count > 1)
        return inquiry_text(inquiry, "is a member of the gang %s", record->gang);

    const struct record *controller = records_get(inquiry->records, record->owner);
    const char *mark = find_mark(record);
    if (record_at(controller, "metadata.deletionTimestamp"))
        return "has a controller that is being deleted";
    if (text_or(record_text(controller, "spec.template.spec.nodeName"), NULL))
        return "has its node named in its template";
    if (mark)
        return inquiry_text(inquiry, "is marked with %s", mark);
    if (pod->membership->shuns_preemption)
        return "is marked as not to be preempted";
    if (names_a_claim(pod))
        return "uses a ResourceClaim that would outlast it";
    return find_loss(inquiry, pod, record, accepted);
}
