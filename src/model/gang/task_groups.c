#include "model/gang/task_groups.h"

#include "base/text.h"
#include "format/json.h"
#include "format/json_writer.h"

#include <inttypes.h>

static int check_group(struct task_groups earlier, const struct task_group *group,
                       struct error *err)
{
    if (!text_or(group->name, NULL))
        return error_set(err, "a task group has no name");
    FOR_EACH (other, earlier)
        if (text_equal(other->name, group->name))
            return error_set(err, "the task group \"%.80s\" is there twice", group->name);
    if (group->minimum < 0)
        return error_set(err, "the task group \"%.80s\" needs a minMember of 0 or more",
                         group->name);

    const struct tree *resources = tree_get(group->tree, "minResource");
    if (!resources || resources->type != TREE_MAP)
        return error_set(err, "the task group \"%.80s\" needs a map as minResource", group->name);
    return 0;
}

int task_groups_parse(struct arena *arena, const char *text, struct task_groups *ret,
                      struct error *err)
{
    enum {
        MOST_GROUPS = 256,
        MOST_STAND_IN_BYTES = 16 << 20 /* each member is decoded from a copy of its group */
    };

    struct tree *list;
    if (json_parse(arena, text, &list, err) < 0)
        return error_prefix(err, "not JSON");
    if (list->type != TREE_LIST || list->count > MOST_GROUPS)
        return error_set(err, "expected a list of at most %d task groups", MOST_GROUPS);

    struct task_groups groups = {.items = arena_alloc(arena, list->count, sizeof(*groups.items))};
    int64_t members = 0, bytes = 0;
    TREE_FOR_EACH (item, list) {
        struct task_group group = {tree_text_at(item, "name"), tree_int_at(item, "minMember", -1),
                                   item};
        if (check_group(groups, &group, err) < 0)
            return -1;
        if (group.minimum > MOST_DECLARED_MEMBERS - members)
            return error_set(err, "the task groups have more than %d members",
                             MOST_DECLARED_MEMBERS);
        members += group.minimum;
        bytes += group.minimum * (int64_t)strlen(json_text(arena, item));
        if (bytes > MOST_STAND_IN_BYTES)
            return error_set(err, "the task groups, written once for each member, are over %d MiB",
                             MOST_STAND_IN_BYTES >> 20);
        groups.items[groups.count++] = group;
    }
    *ret = groups;
    return 0;
}

static void copy_fields(struct arena *arena, struct tree *to, const struct tree *from,
                        const char *const *keys)
{
    for (; *keys; keys++)
        if (tree_get(from, *keys))
            tree_set(to, *keys, tree_copy(arena, tree_get(from, *keys)));
}

static const struct tree *imagine(struct arena *arena, const struct pod *declarer,
                                  const struct task_group *group, int64_t number)
{
    struct tree *pod = tree_new(arena, TREE_MAP, NULL, 0);
    struct tree *metadata = tree_ensure_at(arena, pod, "metadata");
    struct tree *spec = tree_ensure_at(arena, pod, "spec");

    /* No real pod has a space in its name. */
    tree_set_text(arena, metadata, "name",
                  arena_printf(arena, "%s %s %" PRId64, membership_gang_name(declarer->membership),
                               group->name, number));
    tree_set_text(arena, metadata, "namespace", declarer->meta.ns->text);
    copy_fields(arena, metadata, group->tree, WORDS("labels", "annotations"));

    tree_set_text(arena, spec, "schedulerName", declarer->scheduler_name->text);
    copy_fields(arena, spec, group->tree,
                WORDS("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"));
    struct tree *container =
        tree_append_map(arena, tree_ensure(arena, spec, "containers", TREE_LIST));
    tree_set_text(arena, container, "name", "task");
    tree_set(tree_ensure_at(arena, container, "resources"), "limits",
             tree_copy(arena, tree_get(group->tree, "minResource")));
    return pod;
}

const struct pod *task_group_stand_in(struct catalog *catalog, const struct pod *declarer,
                                      const struct task_group *group, int64_t number)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct pod *pod =
        (struct pod *)object_decode(catalog, KIND_POD, imagine(&arena, declarer, group, number));

    /* Nobody else has seen it yet, so it can still be changed. */
    struct membership *membership =
        arena_copy(&pod->meta.storage.arena, declarer->membership, 1, sizeof(*membership));
    membership->task = symbol_intern(&catalog->symbols, group->name);
    pod->membership = membership;
    pod->declarer = (const struct pod *)object_retain(&declarer->meta);
    pod->priority = declarer->priority;
    pod->traits = declarer->traits;
    pod->meta.created_ms = declarer->meta.created_ms;
    ((struct pod_waiting *)pod->waiting)->never_preempts =
        declarer->waiting && declarer->waiting->never_preempts;
    return pod;
}
