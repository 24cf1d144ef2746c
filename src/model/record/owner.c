#include "model/record/owner.h"

static bool is_kind(const char *ref, enum kind kind)
{
    size_t length = strlen(KINDS[kind].name);
    return ref && strncmp(ref, KINDS[kind].name, length) == 0 && ref[length] == '/';
}

/* A ReplicaSet that was not read is taken to be its Deployment's if it is named NAME-HASH. */
static const char *deployment_of(struct arena *arena, const struct records *records,
                                 const struct record *pod)
{
    const struct record *set = records_get(records, pod->owner);
    if (set)
        return set->owner;
    const char *hash = record_label(pod, "pod-template-hash"), *dash = strrchr(pod->owner, '-');
    const char *key = strchr(pod->owner, '/');
    if (!dash || dash < key || !text_equal(dash + 1, hash))
        return NULL;
    return arena_printf(arena, "%s%.*s", KINDS[KIND_DEPLOYMENT].name, (int)(dash - key), key);
}

static bool is_built_in(const struct tree *reference)
{
    const char *version = tree_text_at(reference, "apiVersion");
    return kind_in_group(version, "apps") || kind_in_group(version, "batch");
}

struct owner owner_of(struct arena *arena, const struct records *records,
                      const struct record *record)
{
    bool is_owned = record->owner && !is_kind(record->owner, KIND_NODE) &&
                    (record->kind == KIND_POD || record->kind == KIND_REPLICA_SET);
    const char *ref = is_owned ? record->owner : record->ref;
    bool is_custom = is_owned && !is_built_in(object_controller(record_tree(record)));
    if (record->kind == KIND_POD && is_kind(ref, KIND_REPLICA_SET)) {
        ref = text_or(deployment_of(arena, records, record), ref);
        is_custom = !is_kind(ref, KIND_REPLICA_SET) && !is_kind(ref, KIND_DEPLOYMENT);
    }
    return (struct owner){
        .kind = arena_strndup(arena, ref, strcspn(ref, "/")),
        .ns = record->ns,
        .name = strrchr(ref, '/') + 1,
        .ref = ref,
        .record = is_custom ? NULL : records_get(records, ref),
        .is_custom = is_custom,
    };
}

void owner_list_pods(const struct records *records, const struct record *workload,
                     struct record_list *pods)
{
    const struct record_list *children = records_children(records, workload->ref);
    FOR_EACH (child, *children) {
        if ((*child)->kind == KIND_POD)
            VEC_PUSH(*pods, *child);
        else if ((*child)->kind == KIND_REPLICA_SET && workload->kind == KIND_DEPLOYMENT)
            owner_list_pods(records, *child, pods);
    }
}

/* 0 if it is unknown. */
static int64_t generation_of(const struct records *records, const struct record *pod)
{
    const char *text = is_kind(pod->owner, KIND_DAEMON_SET)
                           ? record_label(pod, "pod-template-generation")
                           : record_annotation(records_get(records, pod->owner),
                                               "deployment.kubernetes.io/revision");
    int64_t generation;
    return text && text_to_int(text, &generation) ? generation : 0;
}

bool owner_supersedes(const struct records *records, const struct record *new,
                      const struct record *old)
{
    if (!new->owner || !old->owner || !text_equal(new->ns, old->ns))
        return false;
    SCOPED(arena_free) struct arena arena = {0};
    const char *workload = owner_of(&arena, records, new).ref;
    bool differ = is_kind(workload, KIND_DAEMON_SET) ||
                  (is_kind(new->owner, KIND_REPLICA_SET) && !text_equal(new->owner, old->owner));
    if (!differ || !text_equal(workload, owner_of(&arena, records, old).ref))
        return false;

    int64_t newer = generation_of(records, new), older = generation_of(records, old);
    if (newer && older)
        return newer > older;
    return new->created_ms >= old->created_ms &&
           (!text_equal(new->owner, old->owner) ||
            !text_equal(record_label(new, "controller-revision-hash"),
                        record_label(old, "controller-revision-hash")));
}
