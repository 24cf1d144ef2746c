#pragma once

#include "explain/queues/applications.h"

/* What `berth queues` was asked to show. */
struct queues_view {
    const struct queue_survey *survey;
    const struct queue_report *top;
    bool is_detailed; /* a queue was named */
    VEC(const struct application_report *) applications;
    VEC(const struct waiting_pod *) rejected; /* by key */
    int64_t now_ms;
};

void queues_print_text(const struct queues_view *view);
void queues_print_json(const struct queues_view *view);
