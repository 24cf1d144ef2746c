/* A server for a few fixed, read-only pages; or for a service that routes its own requests. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "net/loop.h"

/* Beside those that the API server refuses with, in kube/client.h. */
enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_BAD_METHOD = 405,
    HTTP_UNAVAILABLE = 503,
};

/* An array of these ends with an empty one. */
struct http_route {
    const char *path, *content_type;
    int (*serve)(void *context, struct buffer *body); /* returns the status */
};

/* For /healthz. That the loop answers is the whole test: a restart mends nothing else. */
int http_serve_health(void *context, struct buffer *body);

struct http_call {
    bool is_post;                                       /* or else GET or HEAD */
    const char *path;                                   /* as it was sent, with its escapes */
    const char *query;                                  /* likewise, or NULL */
    const char *accept, *host, *origin, *authorization; /* headers; NULL if they are absent */
    const char *body;                                   /* need not end with NUL */
    size_t length;
};

struct http_answer {
    int status;
    const char *content_type;
    const char *allow;          /* the methods, with a 405 */
    const char *const *headers; /* more, as names and values in turn; ends with NULL; optional */
    struct buffer body;
};

struct http_service {
    size_t largest_bytes; /* of a call's body */
    /* The answer starts as an empty 200 in plain text. */
    void (*answer)(void *context, const struct http_call *call, struct http_answer *answer);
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

/* The same for a service, which is borrowed; but its usual port is on loopback even in a pod. */
int http_server_start_service(struct loop *loop, const char *address, const char *port,
                              const struct http_service *service, void *context,
                              struct http_server **ret, struct error *err);

/* The same, but an address that is not on loopback is an error. */
int http_server_start_local(struct loop *loop, const char *address, const char *port,
                            const struct http_service *service, void *context,
                            struct http_server **ret, struct error *err);

/* Takes only POST. The acceptor and the service are borrowed. */
int http_server_start_tls(struct loop *loop, const char *address, struct tls_acceptor *acceptor,
                          const struct http_service *service, void *context,
                          struct http_server **ret, struct error *err);
void http_server_free(struct http_server *server);
DEFINE_AUTO(struct http_server *, http_server_free);

/* HOST:PORT, with the port that was taken. */
const char *http_server_address(const struct http_server *server);
