#include "explain/doctor/shares.h"

#include "explain/doctor/rule.h"

#define VOLCANO_COUNT "volcano.sh/vgpu-number"

static int64_t number_or_zero(const char *text)
{
    int64_t number;
    return text && text_to_int(text, &number) ? number : 0;
}

struct foreign_share shares_asked(const struct pod *pod, const struct record *record)
{
    const struct resources *asked = &pod->shape->resources;
    if (resources_named(asked, VOLCANO_COUNT) > 0 &&
        tree_count(record_at(record, "spec.containers")) == 1)
        return (struct foreign_share){VOLCANO_COUNT,
                                      resources_named(asked, "volcano.sh/vgpu-memory")};
    const char *memory = record_annotation(record, "gpu-memory");
    if (memory || record_annotation(record, "gpu-fraction"))
        return (struct foreign_share){VENDORS[VENDOR_NVIDIA].count, number_or_zero(memory)};
    return (struct foreign_share){0};
}

int64_t shares_card_mib(struct doctor *doctor, const struct host *host)
{
    const struct record *node = records_of(doctor->records, &host->node->meta);
    int64_t largest = number_or_zero(record_label(node, "nvidia.com/gpu.memory"));

    /* "UUID,SLOTS,MIB,...:" for each card. */
    SCOPED(arena_free) struct arena arena = {0};
    struct texts cards = text_split(
        &arena, text_or(record_annotation(node, "volcano.sh/node-vgpu-register"), ""), ':');
    FOR_EACH (card, cards) {
        struct texts fields = text_split(&arena, *card, ',');
        largest = GREATER(largest, fields.count > 2 ? number_or_zero(fields.items[2]) : 0);
    }
    return largest;
}

unsigned shares_obstacle(struct doctor *doctor, struct foreign_share share, const struct host *host)
{
    if (resources_named(&host->node->allocatable, share.resource) == 0)
        return OBSTACLE_GPUS_NONE;
    int64_t card_mib = shares_card_mib(doctor, host);
    return card_mib > 0 && share.memory_mib > card_mib ? OBSTACLE_GPUS_SMALL : 0;
}
