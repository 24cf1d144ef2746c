#include "cli/queues_output.h"

static int compare_waiting(const void *a, const void *b)
{
    return strcmp((*(const struct waiting_pod *const *)a)->pod->meta.key,
                  (*(const struct waiting_pod *const *)b)->pod->meta.key);
}

/* Pods in no queue concern only the whole tree. */
void queues_view_list_pods(struct queues_view *view, const struct application_reports *applications,
                           const struct snapshot *snapshot)
{
    FOR_EACH (report, applications->all)
        if (queue_report_covers(view->top, (*report)->queue) &&
            snapshot_covers(snapshot, (*report)->oldest->meta.ns->text))
            VEC_PUSH(view->applications, *report);
    FOR_EACH (waiting, view->survey->waiting)
        if (!waiting->queue && !view->top->parent &&
            snapshot_covers(snapshot, waiting->pod->meta.ns->text))
            VEC_PUSH(view->rejected, waiting);
    SORT(view->rejected, compare_waiting);
}

void queues_view_free(struct queues_view *view)
{
    VEC_FREE(view->applications);
    VEC_FREE(view->rejected);
}
