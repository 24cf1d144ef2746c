/* A condition is patched against the version of the pod that the cluster shows. After the patch,
 * its entry rests until the cluster shows a later version, so the same thing is never written twice
 * and a patch that lost a race is sent again. */
#include "scheduler/reporter.h"

#include <sys/queue.h>

#include "base/log.h"
#include "net/clock.h"
#include "scheduler/bodies.h"

enum {
    MOST_IN_FLIGHT = 8,
    MOST_QUEUED_EVENTS = 50000,
    PAUSE_AFTER_FAILURE_MS = 1000,
    MOST_EVENT_ATTEMPTS = 5,
};

static const struct event_class FAILED_SCHEDULING = {"Warning", "FailedScheduling", "Scheduling"};

enum report_stage {
    REPORT_RESTING,
    REPORT_QUEUED,
    REPORT_SENT
};

/* A pod's condition if it has a key, and otherwise an event. */
struct report {
    struct reporter *reporter;
    enum report_stage stage;
    TAILQ_ENTRY(report) link;
    struct kube_call *call;

    char *key, *uid, *message, *nominated_node;
    const char *reason;
    char *patched_version;
    bool written;

    char *ns, *body;
    int attempts;
};

TAILQ_HEAD(report_list, report);

struct reporter {
    struct daemon *daemon;
    const struct cluster *cluster;
    struct map conditions; /* by key */
    struct report_list queued_conditions, queued_events, sent;
    size_t queued_count, sent_count;
    struct timer *timer;
    bool allowed, paused;
    uint64_t event_serial;
    bool refusal_logged[2]; /* of conditions, of events */
};

static struct report_list *list_of(struct report *report)
{
    struct reporter *reporter = report->reporter;
    if (report->stage == REPORT_SENT)
        return &reporter->sent;
    return report->key ? &reporter->queued_conditions : &reporter->queued_events;
}

static void move(struct report *report, enum report_stage stage)
{
    struct reporter *reporter = report->reporter;
    if (report->stage != REPORT_RESTING) {
        TAILQ_REMOVE(list_of(report), report, link);
        (*(report->stage == REPORT_SENT ? &reporter->sent_count : &reporter->queued_count))--;
    }
    report->stage = stage;
    if (stage != REPORT_RESTING) {
        TAILQ_INSERT_TAIL(list_of(report), report, link);
        (*(stage == REPORT_SENT ? &reporter->sent_count : &reporter->queued_count))++;
    }
}

static void report_free(struct report *report)
{
    if (report->call)
        kube_cancel(report->call);
    move(report, REPORT_RESTING);
    if (report->key)
        map_remove(&report->reporter->conditions, report->key);

    char *texts[] = {
        report->key, report->uid, report->message, report->nominated_node, report->patched_version,
        report->ns,  report->body};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(report);
}

static void set_text(char **field, const char *text)
{
    char *copy = text ? xstrdup(text) : NULL;
    free(*field);
    *field = copy;
}

static void wake(struct reporter *reporter)
{
    if (reporter->allowed && !reporter->paused && reporter->queued_count > 0 &&
        reporter->sent_count < MOST_IN_FLIGHT)
        timer_start(reporter->timer, 0);
}

/* The pod that the condition is for, unless it is past needing one. */
static const struct pod *subject_of(const struct report *report)
{
    const struct pod *pod = cluster_get(report->reporter->cluster, KIND_POD, report->key);
    return pod && pod_is_pending(pod) && text_equal(pod->meta.uid, report->uid) ? pod : NULL;
}

static bool says_why(const struct pod *pod, const struct report *report)
{
    return text_equal(pod->waiting->reason, report->reason) &&
           text_equal(pod->waiting->message, report->message);
}

/* Frees a condition that is not needed any more, or queues it if it can be written. */
static void review(struct report *report)
{
    if (report->stage == REPORT_SENT)
        return;
    const struct pod *pod = subject_of(report);
    if (pod && text_equal(pod->meta.version, report->patched_version))
        return;

    const char *nominated = report->nominated_node ? report->nominated_node : "";
    if (!pod || report->written ||
        (says_why(pod, report) && symbol_is(pod->waiting->nominated_node, nominated))) {
        report_free(report);
    } else if (report->stage == REPORT_RESTING) {
        move(report, REPORT_QUEUED);
        wake(report->reporter);
    }
}

static bool is_worth_retrying(const struct kube_response *response)
{
    return response->status == 0 || response->status >= 500 ||
           response->status == HTTP_TOO_MANY_REQUESTS || response->status == HTTP_UNAUTHORIZED;
}

/* True if the report is to be sent again. */
static bool take_response(struct report *report, const struct kube_response *response)
{
    struct reporter *reporter = report->reporter;
    report->call = NULL;
    move(report, REPORT_RESTING);

    bool retries = response->failure && is_worth_retrying(response);
    bool *logged = &reporter->refusal_logged[!report->key];
    if (retries) {
        reporter->paused = true;
        timer_start(reporter->timer, GREATER(response->retry_after_ms, PAUSE_AFTER_FAILURE_MS));
    } else if (!response->failure) {
        *logged = false;
    } else if (response->status != HTTP_CONFLICT && response->status != HTTP_NOT_FOUND) {
        if (!*logged)
            log_warn("cannot write a report", "resource",
                     report->key ? "pods/status" : "events.events.k8s.io", "verb",
                     report->key ? "patch" : "create", "error", response->failure);
        *logged = true;
        reporter->daemon->statistics.reports_dropped++;
    }
    wake(reporter);
    return retries;
}

static void on_event_written(void *context, const struct kube_response *response)
{
    struct report *report = context;
    bool retries = take_response(report, response);
    if (retries && ++report->attempts < MOST_EVENT_ATTEMPTS) {
        move(report, REPORT_QUEUED);
        return;
    }
    report->reporter->daemon->statistics.reports_dropped += retries;
    report_free(report);
}

static void on_condition_written(void *context, const struct kube_response *response)
{
    struct report *report = context;
    bool retries = take_response(report, response);
    if (retries)
        set_text(&report->patched_version, NULL);
    if (retries || response->status == HTTP_CONFLICT)
        report->written = false;
    review(report);
}

static bool may_send(void *context)
{
    const struct report *report = context;
    return daemon_may_write(report->reporter->daemon);
}

static void send_report(struct report *report, struct kube_request request)
{
    request.may_send = may_send;
    request.context = report;
    report->call = kube_send(report->reporter->daemon->client, &request);
    move(report, REPORT_SENT);
}

static void send_event(struct report *report)
{
    SCOPED(buffer_free) struct buffer path = {0};
    kube_put_path(&path, KUBE_EVENTS_GROUP, "events", report->ns, NULL);
    send_report(report, (struct kube_request){"POST", path.bytes, .body = report->body,
                                              .on_done = on_event_written});
}

static void send_condition(struct report *report)
{
    struct reporter *reporter = report->reporter;
    const struct pod *pod = subject_of(report);
    const struct hold *hold = cluster_get(reporter->cluster, KIND_HOLD, report->key);
    if (!pod || (hold && hold->purpose == HOLD_BINDING)) {
        report_free(report);
        return;
    }
    if (!says_why(pod, report) && report->attempts++ == 0)
        reporter_add_event(reporter, pod, pod->scheduler_name, &FAILED_SCHEDULING, report->message);

    int64_t since_ms = pod->waiting->since_ms ? pod->waiting->since_ms : clock_wall_ms();
    SCOPED(buffer_free) struct buffer path = {0}, body = {0};
    kube_put_path(&path, "", "pods", pod->meta.ns->text, pod->meta.name);
    buffer_puts(&path, "/status");
    body_pod_refusal(
        &body, pod,
        &(struct condition){"PodScheduled", "False", report->reason, report->message, since_ms},
        report->nominated_node);
    set_text(&report->patched_version, pod->meta.version);
    report->written = true;
    send_report(report, (struct kube_request){"PATCH", path.bytes, KUBE_STRATEGIC_PATCH, body.bytes,
                                              .on_done = on_condition_written});
}

static void send_more(void *context)
{
    struct reporter *reporter = context;
    reporter->paused = false;
    while (reporter->allowed && reporter->queued_count > 0 &&
           reporter->sent_count < MOST_IN_FLIGHT) {
        if (TAILQ_EMPTY(&reporter->queued_conditions))
            send_event(TAILQ_FIRST(&reporter->queued_events));
        else
            send_condition(TAILQ_FIRST(&reporter->queued_conditions));
    }
}

struct reporter *reporter_new(struct daemon *daemon, const struct cluster *cluster)
{
    struct reporter *reporter = NEW(struct reporter);
    reporter->daemon = daemon;
    reporter->cluster = cluster;
    reporter->timer = timer_new(daemon->loop, send_more, reporter);
    TAILQ_INIT(&reporter->queued_conditions);
    TAILQ_INIT(&reporter->queued_events);
    TAILQ_INIT(&reporter->sent);
    return reporter;
}

static void for_each_condition(struct reporter *reporter, void (*visit)(struct report *report))
{
    AUTO_VEC VEC(struct report *) reports = {0};
    MAP_FOR_EACH (struct report, report, &reporter->conditions)
        VEC_PUSH(reports, report);
    FOR_EACH (report, reports)
        visit(*report);
}

void reporter_free(struct reporter *reporter)
{
    for_each_condition(reporter, report_free);
    struct report_list *lists[] = {&reporter->queued_events, &reporter->sent};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct report *report = TAILQ_FIRST(lists[i]), *next; report; report = next) {
            next = TAILQ_NEXT(report, link);
            report_free(report);
        }
    }
    map_free(&reporter->conditions);
    timer_free(reporter->timer);
    free(reporter);
}

void reporter_allow(struct reporter *reporter, bool allowed)
{
    reporter->allowed = allowed;
    wake(reporter);
}

void reporter_refuse(struct reporter *reporter, const struct pod *pod, const char *reason,
                     const char *message, const char *nominated_node)
{
    struct report *report = map_get(&reporter->conditions, pod->meta.key);
    if (!report) {
        report = NEW(struct report);
        report->reporter = reporter;
        report->key = xstrdup(pod->meta.key);
        map_put(&reporter->conditions, report->key, report);
    }
    if (!text_equal(report->uid, pod->meta.uid) || !text_equal(report->reason, reason) ||
        !text_equal(report->message, message) ||
        !text_equal(report->nominated_node, nominated_node)) {
        set_text(&report->uid, pod->meta.uid);
        set_text(&report->message, message);
        set_text(&report->nominated_node, nominated_node);
        report->reason = reason;
        report->written = false;
        report->attempts = 0;
    }
    review(report);
}

void reporter_add_event(struct reporter *reporter, const struct pod *pod, symbol controller,
                        const struct event_class *class, const char *note)
{
    if (reporter->queued_count >= MOST_QUEUED_EVENTS) {
        reporter->daemon->statistics.reports_dropped++;
        return;
    }

    AUTO_FREE char *instance = xasprintf("%s-%s", controller->text, reporter->daemon->hostname);
    SCOPED(buffer_free) struct buffer body = {0};
    kube_event_write(&body,
                     &(struct kube_event){class, KINDS[KIND_POD].name, pod->meta.ns->text,
                                          pod->meta.name, pod->meta.uid, controller->text, instance,
                                          note, clock_wall_ms(), reporter->event_serial++});

    struct report *report = NEW(struct report);
    *report = (struct report){
        .reporter = reporter, .ns = xstrdup(pod->meta.ns->text), .body = xstrdup(body.bytes)};
    move(report, REPORT_QUEUED);
    wake(reporter);
}

void reporter_see_pod(struct reporter *reporter, const char *key)
{
    struct report *report = map_get(&reporter->conditions, key);
    if (report)
        review(report);
}

void reporter_see_all(struct reporter *reporter)
{
    for_each_condition(reporter, review);
}

size_t reporter_backlog(const struct reporter *reporter)
{
    return reporter->queued_count + reporter->sent_count;
}
