/* A gRPC server on a Unix socket, for calls that take one message. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"
#include "net/loop.h"

struct grpc_server;
struct grpc_call;

/* An array of these ends with an empty one. `serve` replies or fails before it returns, or else
 * leaves the call open as a stream. */
struct grpc_method {
    const char *path;
    const ProtobufCMessageDescriptor *request;
    void (*serve)(void *context, struct grpc_call *call, const void *request);
};

struct grpc_service {
    const struct grpc_method *methods;
    loop_callback *on_stream_end; /* must not free the server */
    void *context;
};

/* Replaces any file at `path`. */
int grpc_server_start(struct loop *loop, const char *path, struct grpc_service service,
                      struct grpc_server **ret, struct error *err);

/* Ends every call, and removes the socket if that is still its own. */
void grpc_server_free(struct grpc_server *server);

/* False once its socket has been removed or replaced. */
bool grpc_server_is_reachable(const struct grpc_server *server);

size_t grpc_server_count_streams(const struct grpc_server *server);

/* To every stream; but one whose client has left 16 MiB unread is reset. */
void grpc_server_broadcast(struct grpc_server *server, const void *message);

void grpc_send(struct grpc_call *call, const void *message);
void grpc_reply(struct grpc_call *call, const void *message);
void grpc_fail(struct grpc_call *call, const char *why);
