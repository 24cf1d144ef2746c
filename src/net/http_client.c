/* libcurl forbids calls into it from its callbacks. So those only collect, and `deliver` calls the
 * user once libcurl has returned. */
#include "net/http_client.h"

#include <ctype.h>
#include <curl/curl.h>
#include <event2/event.h>
#include <sys/queue.h>

#include "base/text.h"
#include "net/clock.h"
#include "net/proxy.h"

enum {
    KEPT_CONNECTIONS = 64,
    CONNECT_TIMEOUT_MS = 10 * 1000,
    KEEPALIVE_S = 15,
    LONGEST_IDLE_S = 118, /* libcurl's own */
    LARGEST_BODY_BYTES = 64 << 20,
};

struct http_call {
    struct http_client *client;
    struct http_request request; /* only its callbacks and context stay valid */
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    struct buffer received;
    int status, sends;
    CURLcode result;
    bool finished, cancelled, has_news, is_too_large;
    TAILQ_ENTRY(http_call) news;
    char error[CURL_ERROR_SIZE];
};

struct http_client {
    struct loop *loop;
    CURLM *multi;
    struct timer *timer;
    TAILQ_HEAD(, http_call) with_news;
    struct http_call *delivering;
    int64_t silence_ms; /* when a request last timed out */
};

static void call_free(struct http_call *call)
{
    if (call->has_news)
        TAILQ_REMOVE(&call->client->with_news, call, news);
    curl_multi_remove_handle(call->client->multi, call->easy);
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->connect_to);
    buffer_free(&call->received);
    free(call);
}

static void note_news(struct http_call *call)
{
    if (!call->has_news)
        TAILQ_INSERT_TAIL(&call->client->with_news, call, news);
    call->has_news = true;
}

static bool is_streaming(const struct http_call *call)
{
    return call->request.on_data && call->status == 200;
}

static void finish(struct http_call *call)
{
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    if (call->is_too_large)
        snprintf(call->error, sizeof(call->error), "the answer is larger than %d MiB",
                 LARGEST_BODY_BYTES >> 20);
    const char *error = *call->error ? call->error : curl_easy_strerror(call->result);
    call->request.on_done(call->request.context,
                          &(struct http_response){
                              .status = call->status,
                              .error = call->result == CURLE_OK ? NULL : error,
                              .body = buffer_text(&call->received),
                              .body_length = call->received.length,
                              .sends = call->sends,
                              .retry_after_ms = LESSER(retry_after_s, 60) * 1000,
                          });
}

static void deliver(struct http_client *client)
{
    for (struct http_call *call; (call = TAILQ_FIRST(&client->with_news));) {
        TAILQ_REMOVE(&client->with_news, call, news);
        call->has_news = false;

        client->delivering = call;
        if (is_streaming(call)) {
            call->request.on_data(call->request.context, buffer_text(&call->received),
                                  call->received.length);
            buffer_truncate(&call->received, 0);
        }
        if (call->finished && !call->cancelled)
            finish(call);
        client->delivering = NULL;
        if (call->finished || call->cancelled)
            call_free(call);
    }
}

static void drive(struct http_client *client, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(client->multi, socket, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        struct http_call *call;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&call);
        call->finished = true;
        call->result = message->data.result;
        if (call->result == CURLE_OPERATION_TIMEDOUT)
            client->silence_ms = clock_steady_ms();
        note_news(call);
    }
    deliver(client);
}

static void on_socket_ready(evutil_socket_t socket, short what, void *client)
{
    drive(client, socket,
          (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(void *client)
{
    drive(client, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *old_event)
{
    (void)easy;
    struct http_client *client = context;
    if (old_event)
        event_free(old_event);

    struct event *event = NULL;
    if (what != CURL_POLL_REMOVE) {
        int wanted = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
        event = event_new(loop_base(client->loop), socket, (short)(wanted | EV_PERSIST),
                          on_socket_ready, client);
        event_add(event, NULL);
    }
    curl_multi_assign(client->multi, socket, event);
    return 0;
}

static int set_timeout(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    const struct http_client *client = context;
    if (timeout_ms < 0)
        timer_stop(client->timer);
    else
        timer_start(client->timer, timeout_ms);
    return 0;
}

struct http_client *http_client_new(struct loop *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct http_client *client = NEW(struct http_client);
    client->loop = loop;
    client->multi = curl_multi_init();
    client->timer = timer_new(loop, on_timeout, client);
    TAILQ_INIT(&client->with_news);

    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timeout);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return client;
}

void http_client_free(struct http_client *client)
{
    curl_multi_cleanup(client->multi);
    timer_free(client->timer);
    free(client);
    curl_global_cleanup();
}

/* The parameters of these three are libcurl's. NOLINTBEGIN(readability-non-const-parameter) */
static int before_send(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    struct http_call *call = context;
    if (call->request.may_send && !call->request.may_send(call->request.context))
        return CURL_PREREQFUNC_ABORT;
    call->sends++;
    return CURL_PREREQFUNC_OK;
}

static size_t take_header(char *line, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_call *call = context;
    if (*line == '\r' || *line == '\n') {
        long status = 0;
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
        call->status = (int)status;
        note_news(call);
    }
    return length;
}

static size_t take_body(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_call *call = context;
    call->is_too_large = call->received.length > LARGEST_BODY_BYTES;
    if (call->is_too_large)
        return 0;
    buffer_append(&call->received, bytes, length);
    note_news(call);
    return length;
}
/* NOLINTEND(readability-non-const-parameter) */

static void add_line(struct curl_slist **list, char *line)
{
    *list = curl_slist_append(*list, line);
    free(line);
}

static void set_blob(CURL *easy, CURLoption option, const char *pem)
{
    if (pem)
        curl_easy_setopt(easy, option,
                         &((struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

static void set_tls(CURL *easy, const struct http_tls *tls)
{
    set_blob(easy, CURLOPT_CAINFO_BLOB, tls->ca_pem);
    set_blob(easy, CURLOPT_SSLCERT_BLOB, tls->certificate_pem);
    set_blob(easy, CURLOPT_SSLKEY_BLOB, tls->key_pem);
    if (tls->ca_pem || tls->insecure) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls->insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
}

/* A server that vanishes takes the whole pool with it, and libcurl would spend a timeout on each
 * connection. So those that have been idle since the last timeout are not used again. */
static long longest_idle_s(const struct http_client *client)
{
    return GREATER(LESSER((clock_steady_ms() - client->silence_ms) / 1000, LONGEST_IDLE_S), 1);
}

static void set_target(struct http_call *call, const struct http_request *request)
{
    CURLU *url = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL, *renamed = NULL;
    curl_url_set(url, CURLUPART_URL, request->url, 0);
    curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);

    /* libcurl verifies the URL's host, so the name goes there and the address elsewhere. */
    if (request->tls.server_name && host && port) {
        curl_url_set(url, CURLUPART_HOST, request->tls.server_name, 0);
        curl_url_get(url, CURLUPART_URL, &renamed, 0);
        add_line(&call->connect_to, xasprintf("::%s:%s", host, port));
        add_line(&call->headers, xasprintf("Host: %s:%s", host, port));
        curl_easy_setopt(call->easy, CURLOPT_CONNECT_TO, call->connect_to);
    }
    curl_easy_setopt(call->easy, CURLOPT_URL, renamed ? renamed : request->url);

    const char *proxy = request->proxy;
    if (!proxy && host && port)
        proxy = proxy_from_environment(scheme, host, port);
    curl_easy_setopt(call->easy, CURLOPT_PROXY, text_or(proxy, ""));
    curl_easy_setopt(call->easy, CURLOPT_NOPROXY, "");
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_free(renamed);
    curl_url_cleanup(url);
}

static void set_message(struct http_call *call, const struct http_request *request)
{
    add_line(&call->headers, xasprintf("Accept: %s", text_or(request->accept, "application/json")));
    add_line(&call->headers, xstrdup("Expect:"));
    if (request->bearer_token)
        add_line(&call->headers, xasprintf("Authorization: Bearer %s", request->bearer_token));
    if (request->body) {
        add_line(&call->headers, xasprintf("Content-Type: %s", request->content_type));
        if (request->body_length)
            curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE, (long)request->body_length);
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    if (request->compressed)
        curl_easy_setopt(call->easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(call->easy, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
}

struct http_call *http_send(struct http_client *client, const struct http_request *request)
{
    struct http_call *call = NEW(struct http_call);
    CURL *easy = curl_easy_init();
    assert(easy);
    call->client = client;
    call->request = *request;
    call->easy = easy;

    set_target(call, request);
    set_message(call, request);
    set_tls(easy, &request->tls);

    /* libcurl 7.88 stalls and breaks frames under many HTTP/2 streams. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, longest_idle_s(client));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Or a call that ends while a name is being resolved makes the loop wait for the resolver. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif

    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->error);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_multi_add_handle(client->multi, easy);
    return call;
}

void http_cancel(struct http_call *call)
{
    call->cancelled = true;
    if (call->client->delivering != call)
        call_free(call);
}

void http_put_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buffer_putc(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}
