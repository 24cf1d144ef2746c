/* A server for a few fixed, read-only pages; or for one path that takes POST over TLS. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "net/loop.h"

/* An array of these ends with an empty one. */
struct http_route {
    const char *path, *content_type;
    int (*serve)(void *context, struct buffer *body); /* returns the status */
};

struct http_receiver {
    const char *path, *content_type;
    size_t largest_bytes; /* of a request's body */
    /* `request` need not end with NUL. Returns the status; the body of an error is plain text. */
    int (*receive)(void *context, const char *request, size_t length, struct buffer *body);
};

struct http_server;
struct tls_acceptor;

/* `address` is HOST:PORT, [HOST]:PORT, :PORT for every interface, or PORT on loopback. Port 0 takes
 * any that is free. The routes are borrowed. */
int http_server_start(struct loop *loop, const char *address, const struct http_route *routes,
                      void *context, struct http_server **ret, struct error *err);

/* At `address` or, if that is NULL, on a daemon's usual port: of every interface in a pod, and
 * otherwise of loopback, where any other port will do if that one is taken. */
int http_server_start_usual(struct loop *loop, const char *address, const char *port, bool in_pod,
                            const struct http_route *routes, void *context,
                            struct http_server **ret, struct error *err);

/* The acceptor and the receiver are borrowed. */
int http_server_start_tls(struct loop *loop, const char *address, struct tls_acceptor *acceptor,
                          const struct http_receiver *receiver, void *context,
                          struct http_server **ret, struct error *err);
void http_server_free(struct http_server *server);
DEFINE_AUTO(struct http_server *, http_server_free);

/* HOST:PORT, with the port that was taken. */
const char *http_server_address(const struct http_server *server);
