#include "engine/decision.h"

struct decision decision_copy(struct arena *arena, const struct decision *decision)
{
    struct decision copy = {.diagnosis = decision->diagnosis, .preemption = decision->preemption};
    const char **texts[] = {
        &copy.diagnosis.objection.subject, &copy.diagnosis.queue_path,
        &copy.diagnosis.queue.path,        &copy.diagnosis.queue.user,
        &copy.diagnosis.queue.group,       &copy.diagnosis.queue.resource,
        &copy.diagnosis.gang.name,         &copy.diagnosis.gang.topology_key,
        &copy.diagnosis.device_doubt,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);

    copy.preemption.placement = (struct placement){.host = decision->preemption.placement.host};
    SPAN_COPY(arena, copy.preemption.victims, decision->preemption.victims);
    return copy;
}
