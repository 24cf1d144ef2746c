/* What gRPC's server and client share: one HTTP/2 connection over a Unix socket, and the framing of
 * messages. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <protobuf-c/protobuf-c.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/error.h"
#include "net/loop.h"

enum {
    GRPC_LARGEST_BYTES = 16 << 20 /* of a message; gRPC's own default is 4 MiB */
};

/* It starts the struct of its owner, which is the user data of the session. */
struct link {
    nghttp2_session *session;
    struct bufferevent *socket;
    void (*on_end)(struct link *link); /* must close it; never called from inside the session */
    bool is_reading;
};

/* One stream's bytes, in both directions. */
struct exchange {
    struct buffer incoming, outgoing;
    size_t taken; /* of `outgoing`, which is emptied once that is all of it */
};

/* Takes the socket, and the callbacks. */
void link_open(struct link *link, struct loop *loop, int fd, bool is_server,
               nghttp2_session_callbacks *callbacks);
void link_close(struct link *link);

/* Sends what has been submitted to the session, as fast as the peer reads it. */
void link_flush(struct link *link);

int link_address(const char *path, struct sockaddr_un *ret, struct error *err);
nghttp2_nv link_header(const char *name, const char *value);

void exchange_put(struct exchange *exchange, const void *message);

/* Moves up to `length` outgoing bytes, and returns how many. */
size_t exchange_take(struct exchange *exchange, uint8_t *bytes, size_t length);

/* False if that makes more than a message may have. */
bool exchange_receive(struct exchange *exchange, const uint8_t *bytes, size_t length);

/* The one message that has come in, or NULL. For protobuf_c_message_free_unpacked. */
ProtobufCMessage *exchange_unpack(const struct exchange *exchange,
                                  const ProtobufCMessageDescriptor *type);
void exchange_free(struct exchange *exchange);
