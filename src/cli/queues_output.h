#pragma once

#include "cli/snapshot.h"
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

/* Fills `applications` and `rejected` with those that are under `top`, and that the snapshot
 * covers. */
void queues_view_list_pods(struct queues_view *view, const struct application_reports *applications,
                           const struct snapshot *snapshot);
void queues_view_free(struct queues_view *view);

void queues_write_json(struct json_writer *json, const struct queues_view *view);
void queues_print_text(const struct queues_view *view);
void queues_print_json(const struct queues_view *view);
