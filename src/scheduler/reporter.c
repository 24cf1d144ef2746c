/* A condition is patched against the version of the pod that the cluster shows. After the patch,
 * its entry rests until the cluster shows a later version, so the same thing is never written twice
 * and a patch that lost a race is sent again. */
#include "scheduler/reporter.h"

#include <sys/queue.h>

#include "base/log.h"
#include "format/rbac.h"
#include "net/clock.h"
#include "scheduler/bodies.h"

enum {
    MOST_IN_FLIGHT = 16,
    MOST_QUEUED_EVENTS = 50000,
    PAUSE_AFTER_FAILURE_MS = 1000,
    PAUSE_WHILE_FORBIDDEN_MS = 5000,
    MOST_EVENT_ATTEMPTS = 5,
    /* One pod's leaving can change a number in the message of thousands. */
    REWORDING_EVERY_MS = 100,
    REWORDINGS_AT_ONCE = 100,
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
    struct lane *lane; /* that it is queued in, or was last */
    int64_t queued_ms;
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

enum lane_type {
    LANE_CONDITIONS,
    LANE_REWORDINGS, /* conditions of which only the message is new */
    LANE_EVENTS,
    LANE_COUNT
};

/* They take turns, so that trouble or a crowd in one does not hold up the others. */
struct lane {
    const char *group, *resource, *verb;
    int64_t pace_ms;
    struct report_list queued;
    int64_t paused_until_ms;
    bool refusal_logged;
};

struct reporter {
    struct daemon *daemon;
    const struct cluster *cluster;
    struct map by_key; /* the conditions */
    struct lane lanes[LANE_COUNT];
    size_t turn;
    struct report_list sent;
    size_t queued_count, sent_count;
    struct timer *timer;
    bool allowed;
    uint64_t event_serial;
};

static void move(struct report *report, enum report_stage stage)
{
    struct reporter *reporter = report->reporter;
    if (report->stage == REPORT_QUEUED) {
        TAILQ_REMOVE(&report->lane->queued, report, link);
        reporter->queued_count--;
    } else if (report->stage == REPORT_SENT) {
        TAILQ_REMOVE(&reporter->sent, report, link);
        reporter->sent_count--;
    }

    report->stage = stage;
    if (stage == REPORT_QUEUED) {
        TAILQ_INSERT_TAIL(&report->lane->queued, report, link);
        report->queued_ms = clock_steady_ms();
        reporter->queued_count++;
    } else if (stage == REPORT_SENT) {
        TAILQ_INSERT_TAIL(&reporter->sent, report, link);
        reporter->sent_count++;
    }
}

static void report_free(struct report *report)
{
    if (report->call)
        kube_cancel(report->call);
    move(report, REPORT_RESTING);
    if (report->key)
        map_remove(&report->reporter->by_key, report->key);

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

/* When a report of the lane can next be sent; INT64_MAX if that takes more than time. */
static int64_t lane_due_ms(const struct reporter *reporter, const struct lane *lane)
{
    const struct report *first = TAILQ_FIRST(&lane->queued);
    if (!first || reporter->sent_count >= MOST_IN_FLIGHT)
        return INT64_MAX;
    int64_t overdue_ms = first->queued_ms + reporter->daemon->options->max_report_delay_ms;
    return GREATER(lane->paused_until_ms, reporter->allowed ? 0 : overdue_ms);
}

static void wake(struct reporter *reporter)
{
    int64_t due_ms = INT64_MAX;
    for (size_t i = 0; i < LANE_COUNT; i++)
        due_ms = LESSER(due_ms, lane_due_ms(reporter, &reporter->lanes[i]));
    if (due_ms != INT64_MAX)
        timer_start(reporter->timer, due_ms - clock_steady_ms());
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

    bool is_rewording =
        pod && text_equal(pod->waiting->reason, report->reason) &&
        symbol_is(pod->waiting->nominated_node, text_or(report->nominated_node, ""));
    struct lane *lane = &report->reporter->lanes[is_rewording ? LANE_REWORDINGS : LANE_CONDITIONS];
    if (!pod || report->written || (is_rewording && says_why(pod, report))) {
        report_free(report);
    } else if (report->stage == REPORT_RESTING || report->lane != lane) {
        move(report, REPORT_RESTING);
        report->lane = lane;
        move(report, REPORT_QUEUED);
        wake(report->reporter);
    }
}

static void log_refusal(struct lane *lane, const struct kube_response *response)
{
    struct rbac_advice advice = rbac_advise(lane->group, lane->resource, lane->verb);
    if (!lane->refusal_logged)
        log_warn("cannot write a report", "resource", lane->resource, "error", response->failure,
                 "fix", response->lacks_right ? advice.text : NULL);
    lane->refusal_logged = true;
}

/* True if the report is worth sending again as it is. A forbidden event is not: by the time that
 * the right is granted it would be stale. */
static bool take_response(struct report *report, const struct kube_response *response)
{
    struct lane *lane = report->lane;
    int status = response->status;
    report->call = NULL;
    daemon_note_write(report->reporter->daemon,
                      needs_find_write(lane->group, lane->resource, lane->verb), response);
    move(report, REPORT_RESTING);

    if (!response->failure)
        lane->refusal_logged = false;
    if (!response->failure || status == HTTP_CONFLICT || status == HTTP_NOT_FOUND)
        return false;

    bool passing =
        status / 100 != 4 || status == HTTP_TOO_MANY_REQUESTS || status == HTTP_UNAUTHORIZED;
    if (!passing)
        log_refusal(lane, response);
    if (!passing && !(response->lacks_right && report->key)) {
        report->reporter->daemon->statistics.reports_dropped++;
        return false;
    }
    int64_t pause_ms = passing ? PAUSE_AFTER_FAILURE_MS : PAUSE_WHILE_FORBIDDEN_MS;
    lane->paused_until_ms = clock_steady_ms() + GREATER(pause_ms, response->retry_after_ms);
    return true;
}

static void on_event_written(void *context, const struct kube_response *response)
{
    struct report *report = context;
    struct reporter *reporter = report->reporter;
    bool retries = take_response(report, response);
    if (retries && ++report->attempts < MOST_EVENT_ATTEMPTS) {
        move(report, REPORT_QUEUED);
    } else {
        reporter->daemon->statistics.reports_dropped += retries;
        report_free(report);
    }
    wake(reporter);
}

static void on_condition_written(void *context, const struct kube_response *response)
{
    struct report *report = context;
    struct reporter *reporter = report->reporter;
    bool retries = take_response(report, response);
    if (retries)
        set_text(&report->patched_version, NULL);
    if (retries || response->status == HTTP_CONFLICT)
        report->written = false;
    review(report);
    wake(reporter);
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
    bool has_room = hold && (hold->purpose == HOLD_BINDING || hold->purpose == HOLD_PREPARING);
    if (!pod || (has_room && !text_equal(report->reason, REFUSAL_ERROR))) {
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

/* NULL if none is due. */
static struct lane *next_lane(struct reporter *reporter, int64_t now_ms)
{
    for (size_t tried = 0; tried < LANE_COUNT; tried++) {
        struct lane *lane = &reporter->lanes[reporter->turn++ % LANE_COUNT];
        if (lane_due_ms(reporter, lane) <= now_ms)
            return lane;
    }
    return NULL;
}

static void send_more(void *context)
{
    struct reporter *reporter = context;
    int64_t now_ms = clock_steady_ms();
    for (struct lane *lane; (lane = next_lane(reporter, now_ms));) {
        lane->paused_until_ms =
            GREATER(lane->paused_until_ms, now_ms - REWORDINGS_AT_ONCE * lane->pace_ms) +
            lane->pace_ms;
        struct report *report = TAILQ_FIRST(&lane->queued);
        (report->key ? send_condition : send_event)(report);
    }
    wake(reporter);
}

struct reporter *reporter_new(struct daemon *daemon, const struct cluster *cluster)
{
    struct reporter *reporter = NEW(struct reporter);
    reporter->daemon = daemon;
    reporter->cluster = cluster;
    reporter->timer = timer_new(daemon->loop, send_more, reporter);
    reporter->lanes[LANE_CONDITIONS] = (struct lane){"", "pods/status", .verb = "patch"};
    reporter->lanes[LANE_REWORDINGS] =
        (struct lane){"", "pods/status", "patch", .pace_ms = REWORDING_EVERY_MS};
    reporter->lanes[LANE_EVENTS] = (struct lane){KUBE_EVENTS_GROUP, "events", .verb = "create"};
    for (size_t i = 0; i < LANE_COUNT; i++)
        TAILQ_INIT(&reporter->lanes[i].queued);
    TAILQ_INIT(&reporter->sent);
    return reporter;
}

static void for_each_condition(struct reporter *reporter, void (*visit)(struct report *report))
{
    AUTO_VEC VEC(struct report *) reports = {0};
    MAP_FOR_EACH (struct report, report, &reporter->by_key)
        VEC_PUSH(reports, report);
    FOR_EACH (report, reports)
        visit(*report);
}

void reporter_free(struct reporter *reporter)
{
    for_each_condition(reporter, report_free);
    struct report_list *lists[] = {&reporter->lanes[LANE_EVENTS].queued, &reporter->sent};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct report *report = TAILQ_FIRST(lists[i]), *next; report; report = next) {
            next = TAILQ_NEXT(report, link);
            report_free(report);
        }
    }
    map_free(&reporter->by_key);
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
    struct report *report = map_get(&reporter->by_key, pod->meta.key);
    if (!report) {
        report = NEW(struct report);
        report->reporter = reporter;
        report->key = xstrdup(pod->meta.key);
        map_put(&reporter->by_key, report->key, report);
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
    if (features_include(reporter->daemon->options->disabled_features, FEATURE_EVENTS))
        return;
    if (reporter->queued_count >= MOST_QUEUED_EVENTS) {
        reporter->daemon->statistics.reports_dropped++;
        return;
    }

    AUTO_FREE char *instance = xasprintf("%s-%s", controller->text, reporter->daemon->hostname);
    SCOPED(buffer_free) struct buffer body = {0};
    kube_event_write(&body,
                     &(struct kube_event){class, KINDS[KIND_POD].name, pod->meta.ns->text,
                                          pod->meta.name, pod->meta.uid, controller->text, instance,
                                          note, clock_wall_ms(), reporter->event_serial++, NULL});

    struct report *report = NEW(struct report);
    *report = (struct report){.reporter = reporter,
                              .lane = &reporter->lanes[LANE_EVENTS],
                              .ns = xstrdup(pod->meta.ns->text),
                              .body = xstrdup(body.bytes)};
    move(report, REPORT_QUEUED);
    wake(reporter);
}

void reporter_see_pod(struct reporter *reporter, const char *key)
{
    struct report *report = map_get(&reporter->by_key, key);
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
