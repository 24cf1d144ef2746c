#include "net/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include "base/text.h"
#include "net/http_guard.h"
#include "net/tls/acceptor.h"

enum {
    IDLE_TIMEOUT_S = 30,
    /* Longer than Go's clients keep an idle connection: they do not send a POST twice, so one that
     * crossed our closing would fail. */
    TLS_IDLE_TIMEOUT_S = 120,
    REQUEST_TIMEOUT_S = 30, /* on top of those, however steadily it trickles in */
    LARGEST_HEADERS_BYTES = 16 * 1024,
    SPARE_REQUEST_BYTES = 1 << 20, /* beside its body: chunk sizes, and requests sent ahead */
    MOST_BUFFERED_BYTES = 128 << 20,
    MOST_CONNECTIONS = 1024,
};

struct http_server {
    struct evhttp *http;
    struct http_guard *guard;
    struct tls_acceptor *acceptor; /* or NULL */
    const struct http_route *routes;
    const struct http_service *service; /* in place of those */
    void *context;
    char *address;
};

int http_serve_health(void *context, struct buffer *body)
{
    (void)context;
    buffer_puts(body, "ok\n");
    return HTTP_OK;
}

static void reply(struct evhttp_request *request, int status, const char *content_type,
                  const struct buffer *body)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", content_type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), buffer_text(body), body->length);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void serve(struct evhttp_request *request, void *context)
{
    const struct http_server *server = context;
    http_guard_note(server->guard, request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const struct http_route *route = server->routes;
    while (route->path && !text_equal(route->path, path))
        route++;
    if (!route->path) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }

    SCOPED(buffer_free) struct buffer body = {0};
    int status = route->serve(server->context, &body);
    reply(request, status, route->content_type, &body);
}

static void receive(struct evhttp_request *request, void *context)
{
    const struct http_server *server = context;
    http_guard_note(server->guard, request);
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t length = evbuffer_get_length(input);
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const struct http_call call = {
        .is_post = evhttp_request_get_command(request) == EVHTTP_REQ_POST,
        .path = text_or(evhttp_uri_get_path(uri), "/"),
        .query = evhttp_uri_get_query(uri),
        .accept = evhttp_find_header(headers, "Accept"),
        .host = evhttp_find_header(headers, "Host"),
        .origin = evhttp_find_header(headers, "Origin"),
        .authorization = evhttp_find_header(headers, "Authorization"),
        .body = length ? (const char *)evbuffer_pullup(input, -1) : "",
        .length = length,
    };

    struct http_answer answer = {HTTP_OK, .content_type = "text/plain; charset=utf-8"};
    server->service->answer(server->context, &call, &answer);
    if (answer.allow)
        evhttp_add_header(evhttp_request_get_output_headers(request), "Allow", answer.allow);
    for (const char *const *header = answer.headers; header && *header; header += 2)
        evhttp_add_header(evhttp_request_get_output_headers(request), header[0], header[1]);
    reply(request, answer.status, answer.content_type, &answer.body);
    buffer_free(&answer.body);
}

static int resolve(const char *address, struct addrinfo **ret, struct error *err)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    int64_t number;
    if (!text_to_int(port, &number) || number < 0 || number > UINT16_MAX)
        return error_set(err, "expected HOST:PORT");

    int bracket = *address == '[';
    int length = colon ? GREATER((int)(colon - address) - 2 * bracket, 0) : 0;
    AUTO_FREE char *host =
        colon ? xasprintf("%.*s", length, address + bracket) : xstrdup("127.0.0.1");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    int result = getaddrinfo(*host ? host : NULL, port, &hints, ret);
    return result == 0 ? 0 : error_set(err, "%s", gai_strerror(result));
}

static char *describe(evutil_socket_t socket)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof(address);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(socket, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return address.ss_family == AF_INET6 ? xasprintf("[%s]:%s", host, port)
                                         : xasprintf("%s:%s", host, port);
}

static int listen_on(struct loop *loop, const char *address, void *context,
                     struct http_server **ret, struct error *err)
{
    struct addrinfo *found;
    if (resolve(address, &found, err) < 0)
        return error_prefix(err, "cannot listen on %s", address);

    unsigned flags = LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC;
    struct evconnlistener *listener = evconnlistener_new_bind(
        loop_base(loop), NULL, NULL, flags, -1, found->ai_addr, (int)found->ai_addrlen);
    int result = listener ? 0 : error_from_errno(err, "cannot listen on %s", address);
    freeaddrinfo(found);
    if (result < 0)
        return result;

    /* Connections inherit it. Over TLS an answer is several writes, and would wait 40 ms. */
    evutil_socket_t socket = evconnlistener_get_fd(listener);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct http_server *server = NEW(struct http_server);
    *server = (struct http_server){evhttp_new(loop_base(loop)), .context = context,
                                   .address = describe(socket)};
    evhttp_bind_listener(server->http, listener);
    evhttp_set_max_headers_size(server->http, LARGEST_HEADERS_BYTES);
    *ret = server;
    return 0;
}

static struct bufferevent *open_stream(struct event_base *base, void *context)
{
    const struct http_server *server = context;
    struct bufferevent *stream = server->acceptor
                                     ? tls_acceptor_open(server->acceptor, base)
                                     : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    http_guard_admit(server->guard, stream);
    return stream;
}

/* A daemon has up to three servers, and needs descriptors of its own. */
static size_t most_connections(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return LESSER(files.rlim_cur / 5, MOST_CONNECTIONS);
}

static void set_bounds(struct http_server *server, struct loop *loop, int idle_timeout_s,
                       size_t body_bytes)
{
    server->guard = http_guard_new(
        loop, (struct http_bounds){most_connections(), body_bytes + SPARE_REQUEST_BYTES,
                                   MOST_BUFFERED_BYTES,
                                   (idle_timeout_s + REQUEST_TIMEOUT_S) * INT64_C(1000)});
    evhttp_set_bevcb(server->http, open_stream, server);
    evhttp_set_timeout(server->http, idle_timeout_s);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)body_bytes);
}

int http_server_start(struct loop *loop, const char *address, const struct http_route *routes,
                      void *context, struct http_server **ret, struct error *err)
{
    struct http_server *server;
    if (listen_on(loop, address, context, &server, err) < 0)
        return -1;
    server->routes = routes;
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    set_bounds(server, loop, IDLE_TIMEOUT_S, 0);
    evhttp_set_gencb(server->http, serve, server);
    *ret = server;
    return 0;
}

static void offer(struct http_server *server, struct loop *loop, const struct http_service *service,
                  ev_uint16_t methods, int idle_timeout_s)
{
    server->service = service;
    evhttp_set_allowed_methods(server->http, methods);
    set_bounds(server, loop, idle_timeout_s, service->largest_bytes);
    evhttp_set_gencb(server->http, receive, server);
}

int http_server_start_service(struct loop *loop, const char *address, const char *port,
                              const struct http_service *service, void *context,
                              struct http_server **ret, struct error *err)
{
    if (listen_on(loop, address ? address : port, context, ret, err) < 0 &&
        (address || listen_on(loop, "0", context, ret, err) < 0))
        return -1;
    offer(*ret, loop, service, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST, IDLE_TIMEOUT_S);
    return 0;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address->sa_family == AF_INET &&
           ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

int http_server_start_local(struct loop *loop, const char *address, const char *port,
                            const struct http_service *service, void *context,
                            struct http_server **ret, struct error *err)
{
    struct addrinfo *found;
    if (resolve(text_or(address, port), &found, err) < 0)
        return error_prefix(err, "cannot listen on %s", text_or(address, port));
    bool is_local = is_loopback(found->ai_addr);
    freeaddrinfo(found);
    if (!is_local)
        return error_set(err,
                         "will not listen on %s, which is not on loopback; from another "
                         "machine, forward the port with ssh -L",
                         address);
    return http_server_start_service(loop, address, port, service, context, ret, err);
}

int http_server_start_tls(struct loop *loop, const char *address, struct tls_acceptor *acceptor,
                          const struct http_service *service, void *context,
                          struct http_server **ret, struct error *err)
{
    struct http_server *server;
    if (listen_on(loop, address, context, &server, err) < 0)
        return -1;
    server->acceptor = acceptor;
    offer(server, loop, service, EVHTTP_REQ_POST, TLS_IDLE_TIMEOUT_S);
    *ret = server;
    return 0;
}

int http_server_start_usual(struct loop *loop, const char *address, const char *port, bool in_pod,
                            const struct http_route *routes, void *context,
                            struct http_server **ret, struct error *err)
{
    AUTO_FREE char *usual = xasprintf("%s%s", in_pod ? ":" : "", port);
    int result = http_server_start(loop, address ? address : usual, routes, context, ret, err);
    return result == 0 || address || in_pod
               ? result
               : http_server_start(loop, "0", routes, context, ret, err);
}

void http_server_free(struct http_server *server)
{
    evhttp_free(server->http);
    http_guard_free(server->guard);
    free(server->address);
    free(server);
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}
