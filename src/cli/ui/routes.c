#include "cli/ui/routes.h"

#include "cli/overview_json.h"
#include "cli/ui/assets.h"
#include "net/http_target.h"

enum {
    MOST_FILES_NAMED = 3,
    MOST_PODS_FOUND = 100,
};

/* clang-format off */
static const char *const HEADERS[] = {
    "Content-Security-Policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control", "no-store",
    "X-Content-Type-Options", "nosniff",
    "Referrer-Policy", "no-referrer",
    "Cross-Origin-Resource-Policy", "same-origin",
    NULL};
/* clang-format on */

struct exchange {
    struct site *site;
    const struct http_call *call;
    struct http_answer *answer;
    struct json_writer json;
    struct arena *arena;
};

static void turn_down(struct exchange *exchange, int status, const char *message)
{
    exchange->answer->status = status;
    json_begin_object(&exchange->json, NULL);
    json_string(&exchange->json, "error", message);
    json_end_object(&exchange->json);
}

/* NULL if it is missing, and then the call has been refused. */
static const char *require(struct exchange *exchange, const char *name)
{
    const char *value = http_query_value(exchange->arena, exchange->call->query, name);
    if (!value)
        turn_down(exchange, HTTP_BAD_REQUEST,
                  arena_printf(exchange->arena, "the parameter \"%s\" is missing or badly escaped",
                               name));
    return value;
}

static void write_source(struct exchange *exchange, const struct snapshot *snapshot)
{
    struct json_writer *json = &exchange->json;
    json_begin_object(json, "source");
    json_bool(json, "live", snapshot->client);
    json_string(json, "name",
                snapshot->client
                    ? snapshot->server
                    : text_list_join(exchange->arena, &snapshot->files, MOST_FILES_NAMED));
    json_string(json, "namespace", snapshot->all_namespaces ? NULL : snapshot->ns);
    json_end_object(json);
}

static void serve_status(struct exchange *exchange)
{
    struct json_writer *json = &exchange->json;
    struct site *site = exchange->site;
    struct tracker *tracker = site->board.tracker;
    board_refresh(&site->board);
    rounds_prompt(&site->rounds);

    json_begin_object(json, NULL);
    json_begin_object(json, "versions");
    json_int(json, "overview", site->board.map.version);
    json_int(json, "queues", site->board.queues.version);
    json_int(json, "doctor", site->rounds.findings.version);
    json_int(json, "cluster", site->board.makings);
    json_end_object(json);
    write_source(exchange, tracker_peek(tracker));

    AUTO_VEC struct text_list unread = {0};
    tracker_describe_unread(tracker, exchange->arena, &unread);
    if (*site->rounds.failure.message)
        VEC_PUSH(unread, arena_printf(exchange->arena, "the doctor's last round failed: %s",
                                      site->rounds.failure.message));
    overview_write_gaps(json, tracker_problem(tracker, exchange->arena), &unread);
    json_int(json, "nowMs", tracker_now_ms(tracker));
    json_end_object(json);
}

static void serve_part(struct exchange *exchange, const struct part *part)
{
    buffer_append(&exchange->answer->body, part->json.bytes, part->json.length);
}

static void serve_overview(struct exchange *exchange)
{
    board_refresh(&exchange->site->board);
    serve_part(exchange, &exchange->site->board.map);
}

static void serve_queues(struct exchange *exchange)
{
    board_refresh(&exchange->site->board);
    serve_part(exchange, &exchange->site->board.queues);
}

/* null until the first round is over. */
static void serve_doctor(struct exchange *exchange)
{
    struct rounds *rounds = &exchange->site->rounds;
    rounds_prompt(rounds);
    if (rounds->findings.version > 0)
        serve_part(exchange, &rounds->findings);
    else
        json_string(&exchange->json, NULL, NULL);
}

static void serve_node(struct exchange *exchange)
{
    const char *name = require(exchange, "name");
    if (!name)
        return;
    board_refresh(&exchange->site->board);
    const struct node_view *node = overview_find_node(&exchange->site->board.overview, name);
    if (node)
        overview_write_node(&exchange->json, node);
    else
        turn_down(exchange, HTTP_NOT_FOUND, "no node of that name has GPUs");
}

static bool has_holder(const struct node_view *node, const char *text, struct buffer *key)
{
    FOR_EACH (card, node->cards) {
        FOR_EACH (holder, card->holders) {
            buffer_truncate(key, 0);
            buffer_printf(key, "%s/%s", text_or(holder->ns, ""), holder->name);
            if (strstr(key->bytes, text))
                return true;
        }
    }
    return false;
}

static void find_waiting(struct exchange *exchange, const char *text)
{
    struct json_writer *json = &exchange->json;
    AUTO_VEC struct pod_list pending = {0};
    snapshot_list_pending(tracker_peek(exchange->site->board.tracker), &pending);
    int64_t found = 0;
    json_begin_array(json, "waiting");
    FOR_EACH (pod, pending) {
        if (strstr((*pod)->meta.key, text) && found++ < MOST_PODS_FOUND) {
            json_begin_object(json, NULL);
            json_string(json, "namespace", (*pod)->meta.ns->text);
            json_string(json, "name", (*pod)->meta.name);
            json_end_object(json);
        }
    }
    json_end_array(json);
    json_int(json, "moreWaiting", GREATER(found - MOST_PODS_FOUND, 0));
}

static void serve_find(struct exchange *exchange)
{
    const char *text = require(exchange, "text");
    if (!text)
        return;
    board_refresh(&exchange->site->board);
    SCOPED(buffer_free) struct buffer key = {0};
    json_begin_object(&exchange->json, NULL);
    json_begin_array(&exchange->json, "nodes");
    FOR_EACH (node, exchange->site->board.overview.nodes)
        if (has_holder(node, text, &key))
            json_string(&exchange->json, NULL, node->name);
    json_end_array(&exchange->json);
    find_waiting(exchange, text);
    json_end_object(&exchange->json);
}

static void serve_why(struct exchange *exchange)
{
    const char *ns = require(exchange, "namespace"), *name = ns ? require(exchange, "name") : NULL;
    if (name && !board_explain(&exchange->site->board,
                               arena_printf(exchange->arena, "%s/%s", ns, name), &exchange->json))
        turn_down(exchange, HTTP_NOT_FOUND, "no pod of that name is waiting for a node");
}

static void serve_data(struct exchange *exchange)
{
    static const struct {
        const char *path;
        void (*serve)(struct exchange *exchange);
    } routes[] = {
        {"/api/status", serve_status}, {"/api/overview", serve_overview},
        {"/api/queues", serve_queues}, {"/api/doctor", serve_doctor},
        {"/api/node", serve_node},     {"/api/find", serve_find},
        {"/api/why", serve_why},
    };
    size_t i = 0;
    while (i < COUNT_OF(routes) && !text_equal(routes[i].path, exchange->call->path))
        i++;
    if (!gate_has_token(&exchange->site->gate, exchange->call))
        turn_down(exchange, HTTP_UNAUTHORIZED, "open the whole URL that `berth ui` printed");
    else if (i == COUNT_OF(routes))
        turn_down(exchange, HTTP_NOT_FOUND, "no such route");
    else if (!tracker_peek(exchange->site->board.tracker))
        turn_down(exchange, HTTP_UNAVAILABLE, "the cluster is being read");
    else
        routes[i].serve(exchange);
}

static const char *content_type_of(const char *name)
{
    return text_ends_with(name, ".js")    ? "text/javascript; charset=utf-8"
           : text_ends_with(name, ".css") ? "text/css; charset=utf-8"
           : text_ends_with(name, ".svg") ? "image/svg+xml"
                                          : "text/html; charset=utf-8";
}

static void serve_asset(struct exchange *exchange)
{
    const char *path = exchange->call->path;
    const char *name = text_or(path + (*path == '/'), "index.html");
    const struct asset *asset = ASSETS;
    while (asset->name && !text_equal(asset->name, name))
        asset++;
    if (!asset->name) {
        turn_down(exchange, HTTP_NOT_FOUND, "no such file");
        return;
    }
    exchange->answer->content_type = content_type_of(name);
    buffer_append(&exchange->answer->body, asset->bytes, asset->length);
}

static void answer_call(void *context, const struct http_call *call, struct http_answer *answer)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct exchange exchange = {context, call, answer, {.out = &answer->body}, &arena};
    answer->headers = HEADERS;
    answer->content_type = "application/json";
    if (!gate_is_local(&exchange.site->gate, call)) {
        turn_down(&exchange, HTTP_FORBIDDEN, "the Host or the Origin is not this page's");
    } else if (call->is_post) {
        answer->allow = "GET, HEAD";
        turn_down(&exchange, HTTP_BAD_METHOD, "nothing here can be written");
    } else if (text_starts_with(call->path, "/api/")) {
        serve_data(&exchange);
    } else {
        serve_asset(&exchange);
    }
}

const struct http_service UI_SERVICE = {.answer = answer_call};
