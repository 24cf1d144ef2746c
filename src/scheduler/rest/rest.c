#include "scheduler/rest/rest.h"

#include "model/queue/names.h"
#include "net/http_target.h"
#include "scheduler/rest/exchange.h"

struct route {
    /* After /ws/v1. :partition and :queue must exist; :name is the route's to judge. */
    const char *pattern;
    void (*serve)(struct exchange *exchange);
    bool needs_no_cluster, takes_post;
};

static const struct route ROUTES[] = {
    {"validate-conf", rest_validate, .needs_no_cluster = true, .takes_post = true},
    {"scheduler/healthcheck", rest_health, .needs_no_cluster = true},
    {"clusters", .serve = rest_clusters},
    {"partitions", .serve = rest_partitions},
    {"config", .serve = rest_config},
    {"partition/:partition/queues", .serve = rest_queues},
    {"partition/:partition/queue/:queue", .serve = rest_queue},
    {"partition/:partition/queue/:queue/applications", .serve = rest_applications},
    {"partition/:partition/queue/:queue/applications/:name", .serve = rest_applications},
    {"partition/:partition/queue/:queue/application/:name", .serve = rest_application},
    {"partition/:partition/applications/:name", .serve = rest_applications},
    {"partition/:partition/application/:name", .serve = rest_application},
    {"partition/:partition/nodes", .serve = rest_nodes},
    {"partition/:partition/node/:name", .serve = rest_node},
};

struct match {
    const struct route *route; /* NULL if there is none */
    const char *partition, *queue, *name;
};

void exchange_fail(struct exchange *exchange, int status, const char *message)
{
    assert(exchange->answer->body.length == 0);
    exchange->answer->status = status;
    json_begin_object(&exchange->json, NULL);
    json_int(&exchange->json, "status_code", status);
    json_string(&exchange->json, "message", message);
    json_string(&exchange->json, "description", message);
    json_end_object(&exchange->json);
}

const char *exchange_parameter(struct exchange *exchange, const char *name)
{
    const char *value = http_query_value(&exchange->arena, exchange->call->query, name);
    return value ? queue_name_fold(&exchange->arena, value) : NULL;
}

static struct match match_route(struct arena *arena, const struct route *route, struct texts parts)
{
    struct texts pattern = text_split(arena, arena_printf(arena, "ws/v1/%s", route->pattern), '/');
    struct match match = {.route = pattern.count == parts.count ? route : NULL};
    for (size_t i = 0; match.route && i < parts.count; i++) {
        if (text_equal(pattern.items[i], ":partition"))
            match.partition = parts.items[i];
        else if (text_equal(pattern.items[i], ":queue"))
            match.queue = queue_name_fold(arena, parts.items[i]);
        else if (text_equal(pattern.items[i], ":name"))
            match.name = parts.items[i];
        else if (!text_equal(pattern.items[i], parts.items[i]))
            match.route = NULL;
    }
    return match;
}

static void serve_from_survey(struct exchange *exchange, struct match match)
{
    const struct queue_survey *survey = &exchange->survey;
    exchange->name = match.name;
    exchange->queue = match.queue ? queue_survey_find(survey, match.queue) : NULL;
    if (match.partition && !text_equal(match.partition, survey->books->file->partition))
        exchange_fail(exchange, HTTP_NOT_FOUND, "Partition not found");
    else if (match.queue && !queue_path_is_valid(match.queue))
        exchange_fail(exchange, HTTP_BAD_REQUEST, "Invalid queue name");
    else if (match.queue && !exchange->queue)
        exchange_fail(exchange, HTTP_NOT_FOUND, "Queue not found");
    else
        match.route->serve(exchange);
}

static void serve_from_cluster(struct exchange *exchange, struct match match)
{
    const struct term *term = exchange->daemon->term;
    if (!term) {
        exchange_fail(exchange, HTTP_UNAVAILABLE,
                      "This replica is standing by; ask the one that holds the scheduler's Lease");
    } else if (!control_is_synced(term->control)) {
        exchange_fail(exchange, HTTP_UNAVAILABLE,
                      "The scheduler has not read the cluster yet; /readyz says what it lacks");
    } else {
        exchange->survey = queue_survey_take(term->cluster);
        serve_from_survey(exchange, match);
        queue_survey_free(&exchange->survey);
    }
}

static void dispatch(struct exchange *exchange, struct texts parts)
{
    struct match match = {0};
    for (size_t i = 0; !match.route && i < COUNT_OF(ROUTES); i++)
        match = match_route(&exchange->arena, &ROUTES[i], parts);

    if (!match.route) {
        exchange_fail(exchange, HTTP_NOT_FOUND, "berth does not serve this path");
    } else if (match.route->takes_post != exchange->call->is_post) {
        exchange->answer->allow = match.route->takes_post ? "POST" : "GET, HEAD";
        exchange_fail(exchange, HTTP_BAD_METHOD, "Method not allowed");
    } else if (match.route->needs_no_cluster) {
        match.route->serve(exchange);
    } else {
        serve_from_cluster(exchange, match);
    }
}

static void answer_call(void *context, const struct http_call *call, struct http_answer *answer)
{
    struct exchange exchange = {context, call, answer, .json = {.out = &answer->body}};
    answer->content_type = "application/json; charset=UTF-8";

    struct texts parts;
    if (http_split_path(&exchange.arena, call->path, &parts))
        dispatch(&exchange, parts);
    else
        exchange_fail(&exchange, HTTP_BAD_REQUEST, "Invalid escape in the path");
    buffer_putc(&answer->body, '\n');
    arena_free(&exchange.arena);
}

const struct http_service REST_SERVICE = {QUEUE_FILE_MAX_BYTES, answer_call};
