#pragma once

#include "base/text.h"
#include "model/fields.h"
#include "model/gpu/request.h"
#include "model/queue/books.h"

struct engine_settings {
    /* For pods that do not say. PACKING_UNSET means tight. */
    enum packing node_packing, card_packing;

    /* Its decisions are carried out, so it gives no card that it could not hand over. */
    bool live;

    /* Whose pods may be evicted, beside those of the preemptor's own scheduler. */
    struct texts scheduler_names;
    bool evicts_any_scheduler;

    /* In the pods of other schedulers, which can judge it: the worst gap to judge around. */
    enum gap overlooks;
    bool queues_others; /* but they are judged in a queue all the same */

    struct tenancy tenancy; /* its schedulers are those beside `scheduler_names` */
    /* A delay before reclaim counts as that much shorter, to show what is about to happen. */
    int64_t foresight_ms;
    bool is_terse; /* nobody reads its refusals, so it spares work that only explains them */
};

/* Whether the pod is berth's to explain, and not another scheduler's that is judged around. */
static inline bool engine_owns(const struct engine_settings *settings, const struct pod *pod)
{
    return !settings->overlooks ||
           texts_contain(settings->scheduler_names, pod->scheduler_name->text);
}

/* A stored pod of another scheduler's that names no queue is not waiting for one. */
static inline bool engine_queues(const struct engine_settings *settings, const struct pod *pod)
{
    return engine_owns(settings, pod) ||
           (settings->queues_others && (pod->membership->queue || !*pod->meta.version));
}
