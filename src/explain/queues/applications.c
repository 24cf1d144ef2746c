#include "explain/queues/applications.h"

#include "model/dra/charge.h"

static struct application_report *open_report(struct application_reports *reports,
                                              const struct queue *queue, const struct pod *pod)
{
    const char *key = application_key(pod);
    const char *place = arena_printf(&reports->arena, "%s %s", queue ? queue->path : "", key);
    struct application_report *report = map_get(&reports->by_place, place);
    if (!report) {
        report = ARENA_NEW(&reports->arena, struct application_report);
        *report = (struct application_report){
            key, queue, .state = queue ? APPLICATION_WAITING : APPLICATION_REJECTED, .oldest = pod};
        map_put(&reports->by_place, place, report);
        VEC_PUSH(reports->all, report);
    }
    if (pod_compare_age(pod, report->oldest) < 0)
        report->oldest = pod;
    return report;
}

static void add_resident(struct application_reports *reports, struct cluster *cluster,
                         const struct host *host, struct resident resident)
{
    const struct queue *queue = queue_of_resident(cluster, resident);
    if (!queue || (resident.hold && hold_is_promise(resident.hold)))
        return;

    struct application_report *report = open_report(reports, queue, resident.pod);
    struct footprint footprint = footprint_of_resident(cluster, host, resident);
    holdings_add(&report->held, &footprint, 1);
    VEC_PUSH(report->placed, (struct placed_pod){resident, host});
    report->state = APPLICATION_RUNNING;
}

static void add_waiting(struct application_reports *reports, struct cluster *cluster,
                        const struct waiting_pod *waiting)
{
    struct application_report *report = open_report(reports, waiting->queue, waiting->pod);
    holdings_add_least(&report->asked, cluster, waiting->pod);
    VEC_PUSH(report->waiting, waiting->pod);
    if (report->oldest == waiting->pod)
        report->rejection = waiting->rejection;
}

static int compare_reports(const void *first, const void *second)
{
    const struct application_report *a = *(const struct application_report *const *)first,
                                    *b = *(const struct application_report *const *)second;
    if (a->queue == b->queue)
        return strcmp(a->key, b->key);
    return a->queue && b->queue ? strcmp(a->queue->path, b->queue->path) : !a->queue - !b->queue;
}

int placed_pod_compare(const void *first, const void *second)
{
    const struct placed_pod *a = first, *b = second;
    return strcmp(a->resident.pod->meta.key, b->resident.pod->meta.key);
}

struct application_reports application_reports_gather(const struct queue_survey *survey)
{
    struct application_reports reports = {0};
    MAP_FOR_EACH (const struct host, host, &survey->cluster->hosts)
        FOR_EACH (resident, host->residents)
            add_resident(&reports, survey->cluster, host, *resident);
    FOR_EACH (waiting, survey->waiting)
        add_waiting(&reports, survey->cluster, waiting);

    SORT(reports.all, compare_reports);
    FOR_EACH (report, reports.all) {
        SORT((*report)->placed, placed_pod_compare);
        SORT((*report)->waiting, pod_compare_age_indirect);
    }
    return reports;
}

void application_reports_free(struct application_reports *reports)
{
    FOR_EACH (report, reports->all) {
        VEC_FREE((*report)->placed);
        VEC_FREE((*report)->waiting);
        holdings_free(&(*report)->held);
        holdings_free(&(*report)->asked);
    }
    VEC_FREE(reports->all);
    map_free(&reports->by_place);
    arena_free(&reports->arena);
}
