/* Requests to the API server. Callbacks run from the loop, never from inside these functions. */
#pragma once

#include "kube/config.h"
#include "net/loop.h"

#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_STRATEGIC_PATCH "application/strategic-merge-patch+json"
#define KUBE_PROTOBUF "application/vnd.kubernetes.protobuf"

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
};

struct kube_response {
    int status;          /* 0 if no answer came */
    const char *failure; /* in words; NULL after a whole answer of 2xx */
    const char *body;
    size_t body_length;
    bool had_no_effect; /* it failed, and cannot still take effect */
    bool lacks_right;   /* it was forbidden by RBAC, as opposed to admission */
    int64_t retry_after_ms;
};

/* The texts are copied. The callbacks are as in net/http_client.h. */
struct kube_request {
    const char *method, *path;
    const char *content_type; /* NULL for JSON */
    const char *body;
    int64_t timeout_ms; /* 0 for the usual */
    bool compressed;
    bool wants_protobuf;
    size_t body_length; /* 0 if it is text */
    bool (*may_send)(void *context);
    void (*on_data)(void *context, const char *bytes, size_t length);
    void (*on_done)(void *context, const struct kube_response *response);
    void *context;
};

struct kube_client;
struct kube_call;

/* Borrows the configuration. */
struct kube_client *kube_client_new(struct loop *loop, const struct kube_config *config);

/* Every call must be over or cancelled. */
void kube_client_free(struct kube_client *client);
DEFINE_AUTO(struct kube_client *, kube_client_free);

struct loop *kube_client_loop(const struct kube_client *client);

struct kube_call *kube_send(struct kube_client *client, const struct kube_request *request);

/* No callback follows. Not for a call whose on_done has begun. */
void kube_cancel(struct kube_call *call);

/* Appends the path of a resource. `ns` and `name` may be NULL. */
void kube_put_versioned_path(struct buffer *out, const char *group, const char *version,
                             const char *resource, const char *ns, const char *name);

/* The same at v1. */
void kube_put_path(struct buffer *out, const char *group, const char *resource, const char *ns,
                   const char *name);
