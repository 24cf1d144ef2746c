#include "model/gang/group.h"

#include "base/text.h"

static struct role_minimum decode_role(struct decoder *decoder, const struct tree *entry)
{
    return (struct role_minimum){decode_intern(decoder, entry->key),
                                 decode_count(decoder, entry, NULL, 0)};
}

static const char *find_unsupported(const struct tree *spec)
{
    const struct tree *network = tree_get(spec, "networkTopology");
    if (tree_count(network) > 0 && !tree_is_at(network, "mode", "soft"))
        return "a PodGroup with Volcano's hard networkTopology (" REQUIRED_TOPOLOGY_ANNOTATION
               " can replace it)";
    return tree_count(tree_get(spec, "subGroupPolicy")) > 0
               ? "a PodGroup with Volcano's subGroupPolicy"
               : NULL;
}

static struct caps decode_least(struct decoder *decoder, const struct tree *spec)
{
    SCOPED(tally_free) struct tally tally = {0};
    tally_decode(decoder, &tally, spec, "minResources");
    bool has_shares = false;
    FOR_EACH (entry, tally)
        has_shares |= vendor_is_share_resource(entry->name);

    struct caps least = {.items = arena_alloc(&decoder->arena, tally.count, sizeof(struct cap))};
    FOR_EACH (entry, tally) {
        struct cap cap = cap_make(arena_strdup(&decoder->arena, entry->name), entry->milli);
        if (!has_shares || !cap_is_of_cards(&cap))
            least.items[least.count++] = cap;
    }
    return least;
}

static const char *copy_text(struct decoder *decoder, const struct tree *parent, const char *key)
{
    return arena_strdup(&decoder->arena, decode_text(decoder, parent, key));
}

static struct group_condition decode_condition(struct decoder *decoder, const struct tree *item)
{
    return (struct group_condition){
        copy_text(decoder, item, "type"), copy_text(decoder, item, "reason"),
        copy_text(decoder, item, "message"), decode_time(decoder, item, "lastTransitionTime")};
}

void pod_group_decode(struct decoder *decoder, const struct tree *tree, struct object *object)
{
    struct pod_group *group = (struct pod_group *)object;
    const struct tree *spec = decode_map(decoder, tree, "spec");
    const struct tree *status = decode_map(decoder, tree, "status");

    group->minimum = decode_count(decoder, spec, "minMember", 0);
    DECODE_EACH(decoder, group->roles, decode_map(decoder, spec, "minTaskMember"), decode_role);
    group->queue = decode_symbol(decoder, spec, "queue");
    group->least = decode_least(decoder, spec);
    group->timeout_ms = (int64_t)decode_count(decoder, spec, "scheduleTimeoutSeconds", 0) * 1000;
    group->topology = topology_decode(decoder, tree);
    group->unsupported = find_unsupported(spec);

    /* Volcano holds a group to its roles only if they do not come to more than its minimum. */
    int64_t in_roles = 0;
    FOR_EACH (role, group->roles)
        in_roles += role->members;
    if (in_roles > group->minimum)
        group->roles.count = 0;

    group->phase = decode_symbol(decoder, status, "phase");
    group->running = decode_count(decoder, status, "running", 0);
    group->succeeded = decode_count(decoder, status, "succeeded", 0);
    group->failed = decode_count(decoder, status, "failed", 0);
    DECODE_EACH(decoder, group->conditions, decode_maps(decoder, status, "conditions"),
                decode_condition);
}

static bool roles_equal(const struct pod_group *a, const struct pod_group *b)
{
    bool equal = a->roles.count == b->roles.count;
    for (size_t i = 0; equal && i < a->roles.count; i++)
        equal = a->roles.items[i].name == b->roles.items[i].name &&
                a->roles.items[i].members == b->roles.items[i].members;
    return equal;
}

bool pod_group_differs(const struct pod_group *a, const struct pod_group *b)
{
    if (!a || !b)
        return a != b;
    return a->minimum != b->minimum || !roles_equal(a, b) || a->queue != b->queue ||
           a->timeout_ms != b->timeout_ms || a->topology.required != b->topology.required ||
           !SPAN_EQUAL(a->topology.preferred, b->topology.preferred) ||
           a->unsupported != b->unsupported || !text_equal(a->meta.fault.text, b->meta.fault.text);
}

enum kind pod_group_kind(enum gang_style style)
{
    assert(style == GANG_PLUGINS || style == GANG_VOLCANO);

    return style == GANG_PLUGINS ? KIND_PLUGINS_GROUP : KIND_VOLCANO_GROUP;
}
