/* Bounds what the clients of one HTTP server can hold: connections, memory and time. Room is made
 * by closing the connections that have gone longest without a request, so slow clients cannot keep
 * a probe or an API server out. */
#pragma once

#include "net/loop.h"

struct http_bounds {
    size_t connections;
    size_t request_bytes; /* that one may send with no request complete */
    size_t total_bytes;   /* of requests and answers under way; the newest may pass it */
    int64_t patience_ms;  /* from one complete request, or from connecting, to the next */
};

struct http_guard;
struct bufferevent;
struct evhttp_request;

struct http_guard *http_guard_new(struct loop *loop, struct http_bounds bounds);

/* After its server. */
void http_guard_free(struct http_guard *guard);

/* For a stream that is about to be given to evhttp, and that closes its socket when it is freed. */
void http_guard_admit(struct http_guard *guard, struct bufferevent *stream);

/* For each complete request, before it is answered. */
void http_guard_note(struct http_guard *guard, struct evhttp_request *request);
