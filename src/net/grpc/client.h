/* One gRPC call over a Unix socket, on a connection of its own. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "net/loop.h"

struct grpc_request {
    const char *socket, *method;
    const void *message;
    const ProtobufCMessageDescriptor *response;

    /* Runs from the loop, with one of the two. The call is over by then. */
    void (*on_done)(void *context, const void *response, const char *failure);
    void *context;
};

struct grpc_client;

/* Nothing that the request points to need outlast this. */
struct grpc_client *grpc_client_start(struct loop *loop, const struct grpc_request *request);

/* No callback follows. Takes NULL. */
void grpc_client_cancel(struct grpc_client *client);

/* Whether a program accepts connections there. */
bool grpc_socket_is_live(const char *path);
