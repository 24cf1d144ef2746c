#include "kube/client.h"

#include "format/json.h"
#include "kube/credentials.h"
#include "net/http_client.h"

#define RBAC_REFUSAL "\" cannot "

enum {
    USUAL_TIMEOUT_MS = 30 * 1000
};

struct kube_call {
    struct kube_client *client;
    struct kube_request request;
    struct arena arena;     /* the request's texts */
    struct http_call *http; /* NULL while it waits for credentials */
    uint64_t refresh;       /* the one that it waits for */
    const char *token;      /* that it was sent with, or NULL */
};

struct kube_client {
    struct loop *loop;
    const struct kube_config *config;
    struct http_client *http;
    struct credentials *credentials;
    VEC(struct kube_call *) waiting;
    uint64_t refreshes; /* that have settled */
};

static void call_free(struct kube_call *call)
{
    arena_free(&call->arena);
    free(call);
}

static bool may_send(void *context)
{
    const struct kube_call *call = context;
    return !call->request.may_send || call->request.may_send(call->request.context);
}

static void on_data(void *context, const char *bytes, size_t length)
{
    const struct kube_call *call = context;
    call->request.on_data(call->request.context, bytes, length);
}

/* A gateway's error page may repeat the request. */
static const char *without_token(struct kube_call *call, const char *text)
{
    const char *token = call->token;
    if (!token || !strstr(text, token))
        return text;
    SCOPED(buffer_free) struct buffer out = {0};
    for (const char *found; (found = strstr(text, token)); text = found + strlen(token))
        buffer_printf(&out, "%.*s(the token)", (int)(found - text), text);
    return arena_printf(&call->arena, "%s%s", out.bytes, text);
}

static const char *describe_failure(struct kube_call *call, const struct http_response *response)
{
    const struct kube_config *config = call->client->config;
    /* libcurl goes on to quote that URL, with its password. */
    if (response->error && text_starts_with(response->error, "Unsupported proxy"))
        return "the proxy's URL is malformed, or has a scheme that is not supported";
    if (response->error)
        return arena_printf(&call->arena, "%s%s: %s", config->shown_server,
                            config->proxy ? " through the proxy" : "", response->error);
    if (response->status / 100 == 2)
        return NULL;

    struct tree *status = NULL;
    json_parse(&call->arena, response->body, &status, &(struct error){0});
    const char *message = tree_text_at(status, "message");
    if (!message)
        message = call->request.wants_protobuf ? "the request failed" : response->body;
    message = without_token(call, message);
    return arena_printf(&call->arena, "%.*s (HTTP %d)", (int)text_cut_length(message, 600), message,
                        response->status);
}

static void on_done(void *context, const struct http_response *response)
{
    struct kube_call *call = context;
    if (response->status == HTTP_UNAUTHORIZED)
        credentials_reject(call->client->credentials);

    /* A refusal speaks only for the last send, and a timeout or a 5xx for none. */
    bool refused =
        response->status / 100 == 4 && response->status != 408 && response->status != 499;
    call->request.on_done(
        call->request.context,
        &(struct kube_response){
            .status = response->status,
            .failure = describe_failure(call, response),
            .body = response->body,
            .body_length = response->body_length,
            .had_no_effect = response->sends == 0 || (refused && response->sends == 1),
            .lacks_right =
                response->status == HTTP_FORBIDDEN &&
                memmem(response->body, response->body_length, RBAC_REFUSAL, strlen(RBAC_REFUSAL)),
            .retry_after_ms = response->retry_after_ms,
        });
    call_free(call);
}

static void dispatch(struct kube_call *call)
{
    const struct kube_config *config = call->client->config;
    const struct kube_request *request = &call->request;
    struct credential credential = credentials_get(call->client->credentials);

    /* As in kubectl, a token never travels without TLS. */
    bool secure = text_starts_with(config->server, "https://");
    call->token = secure ? arena_strdup(&call->arena, credential.token) : NULL;
    call->http = http_send(
        call->client->http,
        &(struct http_request){
            .method = request->method,
            .url = arena_printf(&call->arena, "%s%s", config->server, request->path),
            .content_type = request->content_type ? request->content_type : "application/json",
            .body = request->body,
            .body_length = request->body_length,
            .accept = request->wants_protobuf ? KUBE_PROTOBUF : NULL,
            .bearer_token = call->token,
            .proxy = config->proxy,
            .tls = {config->ca_pem, credential.certificate_pem, credential.key_pem,
                    config->server_name, config->insecure},
            .timeout_ms = request->timeout_ms ? request->timeout_ms : USUAL_TIMEOUT_MS,
            .compressed = request->compressed,
            .may_send = may_send,
            .on_data = request->on_data ? on_data : NULL,
            .on_done = on_done,
            .context = call,
        });
}

/* The oldest call that was waiting for a refresh that has now settled, or NULL. */
static struct kube_call *take_waiting(struct kube_client *client)
{
    if (client->waiting.count == 0 || client->waiting.items[0]->refresh > client->refreshes)
        return NULL;
    struct kube_call *call = client->waiting.items[0];
    VEC_REMOVE(client->waiting, 0);
    return call;
}

static void on_credentials_settled(void *context, const char *failure)
{
    struct kube_client *client = context;
    client->refreshes++;

    /* A callback may add calls, which wait for the next refresh. */
    for (struct kube_call *call; (call = take_waiting(client));) {
        if (failure) {
            call->request.on_done(
                call->request.context,
                &(struct kube_response){.failure = failure, .body = "", .had_no_effect = true});
            call_free(call);
        } else {
            dispatch(call);
        }
    }
}

struct kube_client *kube_client_new(struct loop *loop, const struct kube_config *config)
{
    struct kube_client *client = NEW(struct kube_client);
    client->loop = loop;
    client->config = config;
    client->http = http_client_new(loop);
    client->credentials = credentials_new(loop, config, on_credentials_settled, client);
    return client;
}

void kube_client_free(struct kube_client *client)
{
    credentials_free(client->credentials);
    http_client_free(client->http);
    VEC_FREE(client->waiting);
    free(client);
}

struct loop *kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}

struct kube_call *kube_send(struct kube_client *client, const struct kube_request *request)
{
    struct kube_call *call = NEW(struct kube_call);
    call->client = client;
    call->request = *request;
    call->request.method = arena_strdup(&call->arena, request->method);
    call->request.path = arena_strdup(&call->arena, request->path);
    call->request.content_type = arena_strdup(&call->arena, request->content_type);
    call->request.body = request->body_length
                             ? arena_copy(&call->arena, request->body, request->body_length, 1)
                             : arena_strdup(&call->arena, request->body);

    if (credentials_are_stale(client->credentials)) {
        call->refresh = client->refreshes + 1;
        VEC_PUSH(client->waiting, call);
        credentials_refresh(client->credentials);
    } else {
        dispatch(call);
    }
    return call;
}

void kube_cancel(struct kube_call *call)
{
    if (call->http)
        http_cancel(call->http);
    for (size_t i = 0; i < call->client->waiting.count; i++)
        if (call->client->waiting.items[i] == call)
            VEC_REMOVE(call->client->waiting, i);
    call_free(call);
}

void kube_put_path(struct buffer *out, const char *group, const char *resource, const char *ns,
                   const char *name)
{
    kube_put_versioned_path(out, group, "v1", resource, ns, name);
}

void kube_put_versioned_path(struct buffer *out, const char *group, const char *version,
                             const char *resource, const char *ns, const char *name)
{
    buffer_printf(out, "%s%s/%s", *group ? "/apis/" : "/api", group, version);
    if (ns) {
        buffer_puts(out, "/namespaces/");
        http_put_escaped(out, ns);
    }
    buffer_printf(out, "/%s", resource);
    if (name) {
        buffer_putc(out, '/');
        http_put_escaped(out, name);
    }
}
