#pragma once

#include "base/text.h"
#include "model/fields.h"
#include "model/gpu/request.h"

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
};
