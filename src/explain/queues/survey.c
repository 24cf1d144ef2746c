#include "explain/queues/survey.h"

#include "engine/queue/fairness.h"
#include "explain/queues/figures.h"
#include "explain/waiting.h"

/* An application that waits for something in a queue. */
struct claimant {
    const char *key;
    size_t promises, waiting_pods;
};

static struct queue_report *open_report(struct queue_survey *survey, const struct queue *queue)
{
    struct queue_report *report = map_get(&survey->by_path, queue->path);
    if (!report) {
        report = ARENA_NEW(&survey->arena, struct queue_report);
        report->queue = queue;
        map_put(&survey->by_path, queue->path, report);
    }
    return report;
}

static struct claimant *open_claimant(struct queue_survey *survey, struct queue_report *report,
                                      const struct pod *pod)
{
    const char *key = application_key(pod);
    struct claimant *claimant = map_get(&report->claimants, key);
    if (!claimant) {
        claimant = ARENA_NEW(&survey->arena, struct claimant);
        claimant->key = key;
        map_put(&report->claimants, key, claimant);
    }
    return claimant;
}

static void count_waiting(struct queue_survey *survey, struct queue_report *report,
                          const struct pod *pod)
{
    holdings_add_least(&report->asked, survey->cluster, pod);
    open_claimant(survey, report, pod)->waiting_pods++;
    if (report->waiting_pods++ == 0 || pod->priority > report->top_priority)
        report->top_priority = pod->priority;
    if (!report->oldest_waiting || pod_compare_age(pod, report->oldest_waiting) < 0)
        report->oldest_waiting = pod;
}

static const char *word_rejection(struct queue_survey *survey, const struct pod *pod,
                                  struct queue_choice choice)
{
    SCOPED(buffer_free) struct buffer text = {0};
    waiting_put_queue(&text, &(struct queue_refusal){choice.path, choice.rejection,
                                                     .user = queue_books_user(survey->books, pod)});
    return arena_strdup(&survey->arena, buffer_text(&text));
}

static void add_waiting(struct queue_survey *survey, const struct pod *pod)
{
    struct seat seat = queue_books_seat(survey->cluster, pod);
    const char *rejection = seat.queue ? NULL : word_rejection(survey, pod, seat.choice);
    VEC_PUSH(survey->waiting, (struct waiting_pod){pod, seat.queue, rejection});
    survey->rejected_pods += !seat.queue;
    for (const struct queue *queue = seat.queue; queue; queue = queue->parent)
        count_waiting(survey, open_report(survey, queue), pod);
}

/* One that is on its way to a node holds its room already. */
static bool waits(const struct cluster *cluster, const struct pod *pod)
{
    if (!pod_is_pending(pod) || pod->waiting->gates.count > 0)
        return false;
    const struct hold *hold = cluster_get(cluster, KIND_HOLD, pod->meta.key);
    return !hold || hold_is_promise(hold);
}

static void note_uncounted(struct queue_survey *survey, const struct pod *pod)
{
    const char *scheduler = pod->scheduler_name->text;
    if (pod->finished || (!pod->membership->queue && !text_equal(scheduler, "yunikorn")))
        return;
    if (survey->uncounted_pods++ == 0 || strcmp(scheduler, survey->uncounted_scheduler) < 0)
        survey->uncounted_scheduler = scheduler;
}

/* A pod that was written by hand is taken whatever its scheduler, as `plan` takes it. */
static void add_pod(struct queue_survey *survey, const struct pod *pod)
{
    bool is_counted = texts_contain(survey->books->tenancy.schedulers, pod->scheduler_name->text);
    if ((is_counted || !*pod->meta.version) && waits(survey->cluster, pod))
        add_waiting(survey, pod);
    else if (!is_counted)
        note_uncounted(survey, pod);
}

static void add_promise(struct queue_survey *survey, const struct hold *hold)
{
    const struct queue *queue =
        queue_of_resident(survey->cluster, (struct resident){hold->pod, hold});
    for (; queue; queue = queue->parent)
        open_claimant(survey, open_report(survey, queue), hold->pod)->promises++;
}

/* The books also list an application that has nothing but promises. */
static void count_applications(struct queue_report *report)
{
    const struct map *booked = &report->queue->account.applications;
    report->running_applications = booked->count;
    MAP_FOR_EACH (const struct claimant, claimant, &report->claimants) {
        const struct application *application = map_get(booked, claimant->key);
        if (application && application->pods > claimant->promises)
            continue;
        report->running_applications -= application != NULL;
        report->waiting_applications += claimant->waiting_pods > 0;
    }
}

/* When the books drop an idle queue depends on their past, so it is never shown. */
static bool is_shown(const struct queue_survey *survey, const struct queue *queue)
{
    return queue->spec || queue->account.applications.count > 0 ||
           map_get(&survey->by_path, queue->path);
}

static const struct queue_report *add_tree(struct queue_survey *survey, const struct queue *queue,
                                           const struct queue_report *parent)
{
    struct queue_report *report = open_report(survey, queue);
    report->parent = parent;
    report->is_leaf = queue->children.count == 0 && !(queue->spec && queue->spec->is_parent);
    report->share = queue_share(survey->cluster, queue);
    count_applications(report);
    figures_gather(survey, report);

    VEC_PUSH(survey->queues, report);
    FOR_EACH (child, queue->children)
        if (is_shown(survey, *child))
            VEC_PUSH(report->children, add_tree(survey, *child, report));
    return report;
}

static bool is_unread(const struct cluster *cluster, enum kind kind)
{
    return cluster->states[kind] == STATE_FORBIDDEN || cluster->states[kind] == STATE_FAILING;
}

struct queue_survey queue_survey_take(struct cluster *cluster)
{
    const struct queue_books *books = queue_books_read(cluster);
    struct queue_survey survey = {cluster, books,
                                  .source = books->config ? &books->config->meta : NULL};
    survey.is_source_unread = !books->config && (is_unread(cluster, KIND_OWN_QUEUES) ||
                                                 is_unread(cluster, KIND_YUNIKORN_QUEUES));

    MAP_FOR_EACH (const struct pod, pod, &cluster->objects[KIND_POD])
        add_pod(&survey, pod);
    FOR_EACH (hold, cluster->promised)
        add_promise(&survey, *hold);
    add_tree(&survey, books->root, NULL);
    return survey;
}

void queue_survey_free(struct queue_survey *survey)
{
    MAP_FOR_EACH (struct queue_report, report, &survey->by_path) {
        VEC_FREE(report->children);
        holdings_free(&report->asked);
        map_free(&report->claimants);
    }
    map_free(&survey->by_path);
    VEC_FREE(survey->queues);
    VEC_FREE(survey->waiting);
    arena_free(&survey->arena);
}

const struct queue_report *queue_survey_find(const struct queue_survey *survey, const char *path)
{
    return map_get(&survey->by_path, path);
}

bool queue_report_covers(const struct queue_report *report, const struct queue *queue)
{
    return queue && queue_at_depth(queue, report->queue->depth) == report->queue;
}

int64_t pod_waited_ms(const struct pod *pod, int64_t now_ms)
{
    return pod && pod->meta.created_ms ? GREATER(now_ms - pod->meta.created_ms, 0) : -1;
}
