#include "model/gang/roster.h"

#include "base/text.h"

#include <string.h>

static struct pods list_members(struct arena *arena, const struct index *index,
                                const struct roster *roster)
{
    const struct bucket *bucket = index_get(index, roster->key);
    size_t count = bucket ? bucket->values.count : 0;
    struct pods members = {.items = arena_alloc(arena, count, sizeof(*members.items))};
    for (size_t i = 0; i < count; i++) {
        const struct pod *pod = bucket->values.items[i];
        if (pod->membership->style == roster->style)
            members.items[members.count++] = pod;
    }
    SORT(members, pod_compare_age_indirect);
    return members;
}

static void read_group(struct arena *arena, struct roster *roster)
{
    const struct pod_group *group = roster->group;
    roster->minimum = group->minimum;
    SPAN_ALLOC(arena, roster->roles, group->roles.count);
    for (size_t i = 0; i < group->roles.count; i++)
        roster->roles.items[i] = (struct gang_role){symbol_text(group->roles.items[i].name),
                                                    .minimum = group->roles.items[i].members};
}

static void read_task_groups(struct arena *arena, struct roster *roster)
{
    struct task_groups groups = {0};
    task_groups_parse(arena, roster->declarer->membership->task_groups->text, &groups,
                      &(struct error){0});
    SPAN_ALLOC(arena, roster->roles, groups.count);
    for (size_t i = 0; i < groups.count; i++) {
        const struct task_group *group = &groups.items[i];
        roster->roles.items[i] = (struct gang_role){group->name, group->minimum, .declared = group};
        roster->minimum += group->minimum;
    }
}

/* The list that the member belongs in, if any. */
static struct pods *classify(const struct cluster *cluster, struct roster *roster,
                             const struct pod *pod)
{
    const struct hold *hold = cluster_get(cluster, KIND_HOLD, pod->meta.key);
    if (pod->finished || pod->meta.deleted_ms)
        return NULL;
    if (pod->node_name)
        return cluster_node(cluster, pod->node_name->text) ? &roster->bound : NULL;
    if (hold && (hold->purpose == HOLD_BINDING || hold->purpose == HOLD_PREPARING))
        return &roster->binding;
    return pod->waiting->gates.count == 0 ? &roster->waiting : NULL;
}

static bool topology_is_set(struct topology topology)
{
    return topology.required || topology.preferred.count > 0;
}

struct roster roster_gather(struct arena *arena, const struct cluster *cluster,
                            enum gang_style style, const char *key)
{
    struct roster roster = {style, key, .name = strchr(key, '/') + 1};
    struct pods members = list_members(arena, &cluster->gangs, &roster);
    roster.stand_ins = list_members(arena, &cluster->stand_ins, &roster);

    if (style != GANG_TASK_GROUPS &&
        (roster.group = cluster_get(cluster, pod_group_kind(style), key)))
        roster.topology = roster.group->topology;
    FOR_EACH (member, members) {
        const struct membership *membership = (*member)->membership;
        if (!roster.declarer && membership->task_groups)
            roster.declarer = *member;
        if (!topology_is_set(roster.topology))
            roster.topology = membership->topology;
    }
    if (roster.group)
        read_group(arena, &roster);
    else if (roster.declarer)
        read_task_groups(arena, &roster);

    roster.bound.items = arena_alloc(arena, members.count, sizeof(*members.items));
    roster.binding.items = arena_alloc(arena, members.count, sizeof(*members.items));
    roster.waiting.items = arena_alloc(arena, members.count, sizeof(*members.items));
    FOR_EACH (member, members) {
        struct pods *list = classify(cluster, &roster, *member);
        if (list)
            list->items[list->count++] = *member;
        if ((*member)->succeeded || (list && list != &roster.waiting))
            roster_count(&roster, *member);
        roster.succeeded += (*member)->succeeded;
        roster.failed += (*member)->finished && !(*member)->succeeded;
    }
    return roster;
}

struct roster roster_of(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    return roster_gather(arena, cluster, pod->membership->style, pod->membership->gang->text);
}

struct gang_role *roster_role(const struct roster *roster, const struct pod *pod)
{
    FOR_EACH (role, roster->roles)
        if (symbol_is(pod->membership->task, role->name))
            return role;
    return NULL;
}

void roster_count(struct roster *roster, const struct pod *pod)
{
    struct gang_role *role = roster_role(roster, pod);
    roster->present++;
    if (role)
        role->present++;
}

static int64_t lack_in_roles(const struct roster *roster)
{
    int64_t lack = 0;
    FOR_EACH (role, roster->roles)
        lack += GREATER(role->minimum - role->present, 0);
    return lack;
}

int64_t roster_lack(const struct roster *roster)
{
    return GREATER(roster->minimum - roster->present, lack_in_roles(roster));
}

bool roster_needs(const struct roster *roster, const struct pod *pod)
{
    const struct gang_role *role = roster_role(roster, pod);
    return (role && role->present < role->minimum) ||
           roster->minimum - roster->present > lack_in_roles(roster);
}

const struct pod_group *pod_group_of(const struct cluster *cluster, const struct pod *pod)
{
    const struct membership *membership = pod->membership;
    if (!membership->gang || membership->style == GANG_TASK_GROUPS)
        return NULL;
    return cluster_get(cluster, pod_group_kind(membership->style), membership->gang->text);
}

const struct host *member_host(const struct cluster *cluster, const struct pod *pod)
{
    const struct hold *hold =
        pod->node_name ? NULL : cluster_get(cluster, KIND_HOLD, pod->meta.key);
    return cluster_node(cluster, symbol_text(hold ? hold->node_name : pod->node_name));
}
