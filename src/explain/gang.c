#include "explain/gang.h"

#include <inttypes.h>

#include "format/json.h"

enum {
    MOST_IMAGINED = 10000
};

static void place_member(struct inquiry *inquiry, struct gang *gang, const struct pod *pod)
{
    bool is_hopeless = gang->left_out && gang->left_out->shape == pod->shape;
    if (!is_hopeless && inquiry_place(inquiry, pod))
        gang->placed++;
    else if (!gang->left_out)
        gang->left_out = pod;
}

/* Those with GPUs are the hardest to place, so they go first. */
static int compare_members(const void *left, const void *right)
{
    const struct pod *a = *(const struct pod *const *)left, *b = *(const struct pod *const *)right;
    int order = COMPARE(b->shape->wants_gpus, a->shape->wants_gpus);
    return order ? order : strcmp(a->meta.key, b->meta.key);
}

static void try_members(struct inquiry *inquiry, struct gang *gang, const struct pod_list *members)
{
    gang->members = (int64_t)members->count;
    FOR_EACH (member, *members) {
        if ((*member)->node_name)
            gang->placed++;
        else
            place_member(inquiry, gang, *member);
    }
}

static const struct pod *imagine_task(struct inquiry *inquiry, const char *ns,
                                      const struct tree *task_group, int64_t number)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree *pod = tree_new(&arena, TREE_MAP, NULL, 0),
                *spec = tree_ensure_at(&arena, pod, "spec");
    for (const char *const *key = WORDS("nodeSelector", "tolerations", "affinity"); *key; key++)
        if (tree_get(task_group, *key))
            tree_set(spec, *key, tree_copy(&arena, tree_get(task_group, *key)));

    struct tree *container =
        tree_append_map(&arena, tree_ensure(&arena, spec, "containers", TREE_LIST));
    tree_set_text(&arena, container, "name", "task");
    if (tree_get(task_group, "minResource"))
        tree_set(tree_ensure_at(&arena, container, "resources"), "limits",
                 tree_copy(&arena, tree_get(task_group, "minResource")));
    return inquiry_imagine_as(inquiry, pod, ns,
                              arena_printf(&arena, "%s member %" PRId64,
                                           text_or(tree_text_at(task_group, "name"), "task"),
                                           number));
}

/* YuniKorn holds room for the declared shape, whichever pods exist yet. */
static void try_task_groups(struct inquiry *inquiry, struct gang *gang, const char *ns,
                            const struct tree *task_groups, const struct pod_list *members)
{
    FOR_EACH (member, *members)
        inquiry_remove(inquiry, *member);
    TREE_FOR_EACH (task_group, task_groups) {
        int64_t count = tree_int_at(task_group, "minMember", 0);
        for (int64_t i = 0; i < count && gang->minimum < MOST_IMAGINED; i++)
            place_member(inquiry, gang, imagine_task(inquiry, ns, task_group, ++gang->minimum));
    }
    gang->members = gang->minimum;
}

bool gang_try(struct inquiry *inquiry, const struct pod *pod, struct gang *ret)
{
    const struct record *record = records_of(inquiry->records, &pod->meta);
    if (!record->gang)
        return false;
    *ret = (struct gang){record->gang, .group = records_find(inquiry->records, KIND_VOLCANO_GROUP,
                                                             record->ns, record->gang)};

    AUTO_VEC struct pod_list members = {0};
    const char *declared = NULL;
    const struct record_list *listed = records_gang(inquiry->records, record->ns, record->gang);
    FOR_EACH (each, *listed) {
        const struct pod *member = cluster_get(inquiry->cluster, KIND_POD, (*each)->key);
        if (member && !member->meta.deleted_ms && (member->succeeded || !member->finished))
            VEC_PUSH(members, member);
        declared = text_or(declared, record_annotation(*each, TASK_GROUPS_ANNOTATION));
    }
    SORT(members, compare_members);

    struct tree *task_groups;
    ret->minimum = tree_int_at(record_tree(ret->group), "spec.minMember", 0);
    if (ret->minimum > 1)
        try_members(inquiry, ret, &members);
    else if (!ret->group && declared &&
             json_parse(&inquiry->arena, declared, &task_groups, &(struct error){0}) == 0)
        try_task_groups(inquiry, ret, record->ns, task_groups, &members);
    return ret->minimum > 1;
}

const char *gang_describe(struct inquiry *inquiry, const struct gang *gang)
{
    bool lacks_pods = !gang->left_out && gang_is_short(gang);
    return inquiry_text(inquiry, "%s %s needs %" PRId64 " pods at once, and %s%" PRId64 " %s",
                        gang->group ? "PodGroup" : "The gang", gang->name, gang->minimum,
                        gang_is_short(gang) ? "only " : "", gang->placed,
                        lacks_pods ? "exist" : "fit together");
}
