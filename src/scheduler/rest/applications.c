#include "model/queue/names.h"
#include "scheduler/rest/exchange.h"
#include "scheduler/rest/fields.h"

#include <strings.h>

static void write_request(struct json_writer *json, struct cluster *cluster, const struct pod *pod)
{
    SCOPED(holdings_free) struct holdings asked = {0};
    holdings_add_least(&asked, cluster, pod);
    json_begin_object(json, NULL);
    fields_of_pod(json, pod, &asked);
    fields_of_member(json, pod);
    if (pod->waiting->message) {
        json_bool(json, "schedulingAttempted", true);
        json_begin_array(json, "allocationLog");
        json_begin_object(json, NULL);
        json_string(json, "message", pod->waiting->message);
        field_time(json, "lastOccurrence", pod->waiting->since_ms);
        json_int(json, "count", 1);
        json_end_object(json);
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_pods(struct exchange *exchange, const struct application_report *report)
{
    struct json_writer *json = &exchange->json;
    if (report->waiting.count > 0) {
        int32_t top = INT32_MIN;
        json_begin_array(json, "requests");
        FOR_EACH (pod, report->waiting) {
            write_request(json, exchange->survey.cluster, *pod);
            top = GREATER(top, (*pod)->priority);
        }
        json_end_array(json);
        field_count(json, "maxRequestPriority", top);
    }
    if (report->placed.count > 0) {
        json_begin_array(json, "allocations");
        FOR_EACH (placed, report->placed)
            field_allocation(json, *placed, false);
        json_end_array(json);
    }
}

static void write_reservations(struct exchange *exchange, const struct application_report *report)
{
    AUTO_VEC struct text_list keys = {0};
    FOR_EACH (pod, report->waiting)
        if (cluster_get(exchange->survey.cluster, KIND_HOLD, (*pod)->meta.key))
            VEC_PUSH(keys, (*pod)->meta.uid);
    if (keys.count > 0) {
        json_bool(&exchange->json, "hasReserved", true);
        json_strings(&exchange->json, "reservations", &keys);
    }
}

static void write_owner(struct json_writer *json, const struct queue_books *books,
                        const struct pod *pod)
{
    struct texts groups = pod->membership->groups;
    json_string(json, "user", queue_books_user(books, pod));
    if (groups.count > 0 && !books->tenancy.distrusts_identity)
        json_strings(json, "groups", &(struct text_list){groups.items, .count = groups.count});
}

static void write_application(struct exchange *exchange, const struct application_report *report)
{
    struct json_writer *json = &exchange->json;
    const struct queue_books *books = exchange->survey.books;
    json_begin_object(json, NULL);
    json_string(json, "applicationID", application_id(&exchange->arena, report->key));
    json_string(json, "partition", books->file->partition);
    json_string(json, "queueName", report->queue ? report->queue->path : "");
    json_string(json, "applicationState", YUNIKORN_STATES[report->state]);
    field_text(json, "rejectedMessage", report->rejection);
    field_time(json, "submissionTime", report->oldest->meta.created_ms);
    write_owner(json, books, report->oldest);
    field_holdings(json, "usedResource", &report->held);
    field_holdings(json, "pendingResource", &report->asked);
    write_pods(exchange, report);
    write_reservations(exchange, report);
    json_end_object(json);
}

/* NULL if the state and the status, which may be NULL, are ones that may be asked for. */
static const char *find_objection(bool is_of_queue, const char *state, const char *status)
{
    if (is_of_queue && !text_equal(state, "active"))
        return "Only following application states are allowed: active";
    if (!words_contain(WORDS("active", "rejected", "completed"), state))
        return "Only following application states are allowed: active, rejected, completed";
    if (status &&
        !words_contain(WORDS("new", "accepted", "running", "completing", "failing", "resuming"),
                       status))
        return "Only following active statuses are allowed: "
               "new,accepted,running,completing,failing,resuming";
    return NULL;
}

/* berth keeps no history, so none is ever completed. */
static bool is_in_state(const struct application_report *report, const char *state,
                        const char *status)
{
    if (report->state == APPLICATION_REJECTED)
        return text_equal(state, "rejected");
    return text_equal(state, "active") &&
           (!status || strcasecmp(status, YUNIKORN_STATES[report->state]) == 0);
}

static bool is_in_queue(const struct exchange *exchange, const struct application_report *report)
{
    return !exchange->queue || exchange->queue->queue == report->queue;
}

void rest_applications(struct exchange *exchange)
{
    const char *state = queue_name_fold(&exchange->arena, text_or(exchange->name, "active"));
    const char *status = text_or(exchange_parameter(exchange, "status"), NULL);
    const char *objection = find_objection(exchange->queue, state, status);
    if (objection) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, objection);
        return;
    }

    SCOPED(application_reports_free)
    struct application_reports reports = application_reports_gather(&exchange->survey);
    json_begin_array(&exchange->json, NULL);
    FOR_EACH (report, reports.all)
        if (is_in_queue(exchange, *report) && is_in_state(*report, state, status))
            write_application(exchange, *report);
    json_end_array(&exchange->json);
}

/* Two namespaces may use one id, so "namespace/id" names an application too. */
static bool is_named(struct exchange *exchange, const struct application_report *report)
{
    return text_equal(exchange->name, application_id(&exchange->arena, report->key)) ||
           (strchr(report->key, '/') && text_equal(exchange->name, report->key));
}

void rest_application(struct exchange *exchange)
{
    SCOPED(application_reports_free)
    struct application_reports reports = application_reports_gather(&exchange->survey);
    FOR_EACH (report, reports.all) {
        if (is_in_queue(exchange, *report) && is_named(exchange, *report)) {
            write_application(exchange, *report);
            return;
        }
    }
    exchange_fail(exchange, HTTP_NOT_FOUND, "Application not found");
}
