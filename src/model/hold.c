#include "model/hold.h"

struct hold *hold_new(enum hold_purpose purpose, const struct pod *pod, symbol node_name,
                      struct allocation allocation, struct volume_choices volumes)
{
    struct arena arena = {0};
    struct hold *hold = ARENA_NEW(&arena, struct hold);
    hold->purpose = purpose;
    hold->pod = (const struct pod *)object_retain(&pod->meta);
    hold->node_name = node_name ? symbol_retain(node_name) : NULL;
    SPAN_COPY(&arena, hold->allocation, allocation);
    SPAN_COPY(&arena, hold->volumes, volumes);

    FOR_EACH (grant, allocation)
        symbol_retain(grant->uuid);
    FOR_EACH (choice, volumes) {
        object_retain(&choice->claim->meta);
        if (choice->volume)
            object_retain(&choice->volume->meta);
    }

    hold->meta = pod->meta;
    hold->meta.kind = KIND_HOLD;
    hold->meta.references = 1;
    hold->meta.storage = (struct storage){.arena = arena};
    return hold;
}

void hold_release_parts(struct object *object)
{
    struct hold *hold = (struct hold *)object;
    FOR_EACH (grant, hold->allocation)
        symbol_release(grant->uuid);
    FOR_EACH (choice, hold->volumes) {
        object_release(&choice->claim->meta);
        if (choice->volume)
            object_release(&choice->volume->meta);
    }
    if (hold->node_name)
        symbol_release(hold->node_name);
    object_release(&hold->pod->meta);
}

bool hold_has_landed(const struct hold *hold, const struct pod *pod)
{
    return pod->node_name == hold->node_name && text_equal(pod->meta.uid, hold->meta.uid);
}

bool hold_is_fulfilled_by(const struct hold *hold, const struct pod *pod)
{
    return hold_has_landed(hold, pod) && !pod->finished && !pod->meta.deleted_ms &&
           pod->shape == hold->pod->shape && labels_equal(pod->meta.labels, hold->meta.labels) &&
           SPAN_EQUAL(pod->allocation, hold->allocation) &&
           membership_equal(pod->membership, hold->pod->membership) &&
           scope_traits_equal(pod->traits, hold->pod->traits);
}
