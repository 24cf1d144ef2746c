/* HTTP requests on the loop, over a pool of HTTP/1.1 connections. Callbacks never run inside a call
 * into this file, and may start and cancel requests freely. */
#pragma once

#include "base/buffer.h"
#include "net/loop.h"

struct http_tls {
    const char *ca_pem; /* NULL for the system's authorities */
    const char *certificate_pem, *key_pem;
    const char *server_name; /* to ask for and verify, if not the URL's host */
    bool insecure;
};

struct http_response {
    int status;        /* 0 if no answer came */
    const char *error; /* NULL unless the exchange broke, which can be after the status */
    const char *body;  /* empty if it went to on_data */
    size_t body_length;
    int sends; /* how often the request went out: a stale connection makes it twice */
    int64_t retry_after_ms;
};

/* Everything but `context` is copied. */
struct http_request {
    const char *method, *url;
    const char *content_type, *body;
    size_t body_length; /* 0 if it is text */
    const char *accept; /* NULL for JSON */
    const char *bearer_token;
    const char *proxy; /* NULL follows the environment */
    struct http_tls tls;
    int64_t timeout_ms;
    bool compressed; /* asks for that */

    /* Optional: asked just before each send. It must not call into this file. */
    bool (*may_send)(void *context);
    /* Optional: takes the body of a 200 as it comes. The first call may be empty. */
    void (*on_data)(void *context, const char *bytes, size_t length);
    /* The call is over, and freed when this returns. */
    void (*on_done)(void *context, const struct http_response *response);
    void *context;
};

struct http_client;
struct http_call;

struct http_client *http_client_new(struct loop *loop);

/* Every call must be over or cancelled. */
void http_client_free(struct http_client *client);

struct http_call *http_send(struct http_client *client, const struct http_request *request);

/* No callback follows. */
void http_cancel(struct http_call *call);

/* Appends text as one part of a URL. */
void http_put_escaped(struct buffer *out, const char *text);
