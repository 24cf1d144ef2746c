#include "net/grpc/server.h"

#include <ctype.h>
#include <event2/listener.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "net/grpc/link.h"

#define STATUS_OK "0"
#define STATUS_INVALID_ARGUMENT "3"
#define STATUS_RESOURCE_EXHAUSTED "8"
#define STATUS_FAILED_PRECONDITION "9"
#define STATUS_UNIMPLEMENTED "12"

enum {
    MOST_PEERS = 64,                             /* a kubelet is one */
    MOST_PENDING_BYTES = 2 * GRPC_LARGEST_BYTES, /* of all requests that are not yet whole */
};

struct grpc_call {
    struct peer *peer;
    int32_t stream;
    const struct grpc_method *method; /* NULL if there is no such */
    struct exchange exchange;
    bool is_served, is_too_large;
    const char *status; /* once it is to end */
    struct buffer failure;
};

struct peer {
    struct link link;
    struct grpc_server *server;
};

struct grpc_server {
    struct loop *loop;
    struct grpc_service service;
    struct evconnlistener *listener;
    char *path;
    struct stat identity;
    VEC(struct peer *) peers; /* oldest first */
    VEC(struct grpc_call *) calls;
};

static bool is_stream(const struct grpc_call *call)
{
    return call->is_served && !call->status;
}

static ssize_t produce(nghttp2_session *session, int32_t stream, uint8_t *bytes, size_t room,
                       uint32_t *flags, nghttp2_data_source *source, void *link)
{
    (void)link;
    struct grpc_call *call = source->ptr;
    size_t length = exchange_take(&call->exchange, bytes, room);
    if (call->exchange.outgoing.length > 0 || !call->status)
        return length > 0 ? (ssize_t)length : NGHTTP2_ERR_DEFERRED;

    const nghttp2_nv trailers[] = {link_header("grpc-status", call->status),
                                   link_header("grpc-message", buffer_text(&call->failure))};
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_submit_trailer(session, stream, trailers, COUNT_OF(trailers));
    return (ssize_t)length;
}

static void push(struct grpc_call *call)
{
    struct link *link = &call->peer->link;
    nghttp2_session_resume_data(link->session, call->stream);
    link_flush(link);
}

void grpc_send(struct grpc_call *call, const void *message)
{
    exchange_put(&call->exchange, message);
    push(call);
}

void grpc_reply(struct grpc_call *call, const void *message)
{
    call->status = STATUS_OK;
    grpc_send(call, message);
}

static void end(struct grpc_call *call, const char *status, const char *why)
{
    call->status = status;
    for (const unsigned char *c = (const unsigned char *)why; *c; c++)
        buffer_printf(&call->failure, isprint(*c) && *c != '%' ? "%c" : "%%%02X", *c);
    push(call);
}

void grpc_fail(struct grpc_call *call, const char *why)
{
    end(call, STATUS_FAILED_PRECONDITION, why);
}

static void serve(struct grpc_call *call)
{
    const nghttp2_nv headers[] = {link_header(":status", "200"),
                                  link_header("content-type", "application/grpc")};
    nghttp2_submit_response(call->peer->link.session, call->stream, headers, COUNT_OF(headers),
                            &(nghttp2_data_provider){{.ptr = call}, produce});
    call->is_served = true;

    ProtobufCMessage *request =
        call->method ? exchange_unpack(&call->exchange, call->method->request) : NULL;
    buffer_free(&call->exchange.incoming);
    if (!call->method)
        end(call, STATUS_UNIMPLEMENTED, "no such method");
    else if (call->is_too_large)
        end(call, STATUS_RESOURCE_EXHAUSTED, "the request is too large");
    else if (!request)
        end(call, STATUS_INVALID_ARGUMENT, "the request cannot be decoded");
    else
        call->method->serve(call->peer->server->service.context, call, request);
    protobuf_c_message_free_unpacked(request, NULL);
}

static int on_begin(nghttp2_session *session, const nghttp2_frame *frame, void *link)
{
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct grpc_call *call = NEW(struct grpc_call);
    *call = (struct grpc_call){link, .stream = frame->hd.stream_id};
    VEC_PUSH(call->peer->server->calls, call);
    return nghttp2_session_set_stream_user_data(session, call->stream, call);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *link)
{
    (void)name_length, (void)value_length, (void)flags, (void)link;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!call || !text_equal((const char *)name, ":path"))
        return 0;
    for (const struct grpc_method *method = call->peer->server->service.methods; method->path;
         method++)
        if (text_equal(method->path, (const char *)value))
            call->method = method;
    return 0;
}

static size_t count_pending_bytes(const struct grpc_server *server)
{
    size_t bytes = 0;
    FOR_EACH (call, server->calls)
        bytes += (*call)->exchange.incoming.length;
    return bytes;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *link)
{
    (void)flags, (void)link;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (!call || call->is_served)
        return 0;
    call->is_too_large = count_pending_bytes(call->peer->server) + length > MOST_PENDING_BYTES ||
                         !exchange_receive(&call->exchange, bytes, length);
    if (call->is_too_large)
        serve(call);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *link)
{
    (void)link;
    struct grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    bool has_content = frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS;
    if (call && !call->is_served && has_content && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        serve(call);
    return 0;
}

/* Of one stream or, given 0, of all the peer's. */
static void drop_calls(struct peer *peer, int32_t stream)
{
    struct grpc_server *server = peer->server;
    bool any_stream = false;
    for (size_t i = server->calls.count; i-- > 0;) {
        struct grpc_call *call = server->calls.items[i];
        if (call->peer != peer || (stream && call->stream != stream))
            continue;
        any_stream |= is_stream(call);
        VEC_REMOVE(server->calls, i);
        exchange_free(&call->exchange);
        buffer_free(&call->failure);
        free(call);
    }
    if (any_stream && server->listener)
        server->service.on_stream_end(server->service.context);
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *link)
{
    (void)session, (void)code;
    drop_calls(link, stream);
    return 0;
}

static void drop_peer(struct link *link)
{
    struct peer *peer = (struct peer *)link;
    struct grpc_server *server = peer->server;
    for (size_t i = server->peers.count; i-- > 0;)
        if (server->peers.items[i] == peer)
            VEC_REMOVE(server->peers, i);
    link_close(link);
    drop_calls(peer, 0);
    free(peer);
}

static bool has_stream(const struct peer *peer)
{
    FOR_EACH (call, peer->server->calls)
        if ((*call)->peer == peer && is_stream(*call))
            return true;
    return false;
}

/* So that idle clients cannot keep a kubelet out. False if every one has a stream. */
static bool drop_idlest(struct grpc_server *server)
{
    FOR_EACH (peer, server->peers) {
        if (!has_stream(*peer)) {
            drop_peer(&(*peer)->link);
            return true;
        }
    }
    return false;
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *context)
{
    (void)listener, (void)address, (void)length;
    struct grpc_server *server = context;
    if (server->peers.count == MOST_PEERS && !drop_idlest(server)) {
        close(fd);
        return;
    }

    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);

    struct peer *peer = NEW(struct peer);
    *peer = (struct peer){{.on_end = drop_peer}, server};
    VEC_PUSH(server->peers, peer);
    link_open(&peer->link, server->loop, fd, true, callbacks);
    link_flush(&peer->link);
}

int grpc_server_start(struct loop *loop, const char *path, struct grpc_service service,
                      struct grpc_server **ret, struct error *err)
{
    struct sockaddr_un address;
    if (link_address(path, &address, err) < 0)
        return -1;

    unlink(path);
    AUTO_FREE struct grpc_server *server = NEW(struct grpc_server);
    *server = (struct grpc_server){loop, .service = service};
    server->listener = evconnlistener_new_bind(loop_base(loop), on_accept, server,
                                               LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
                                               (struct sockaddr *)&address, sizeof(address));
    if (!server->listener)
        return error_from_errno(err, "cannot listen on %s", path);
    server->path = xstrdup(path);
    stat(path, &server->identity);
    *ret = MOVE(server);
    return 0;
}

bool grpc_server_is_reachable(const struct grpc_server *server)
{
    struct stat now; /* the listener keeps its inode's number from being used again */
    return stat(server->path, &now) == 0 && now.st_ino == server->identity.st_ino &&
           now.st_dev == server->identity.st_dev;
}

void grpc_server_free(struct grpc_server *server)
{
    if (grpc_server_is_reachable(server))
        unlink(server->path);
    evconnlistener_free(MOVE(server->listener));
    while (server->peers.count > 0) {
        struct peer *peer = VEC_POP(server->peers);
        drop_peer(&peer->link);
    }
    VEC_FREE(server->peers);
    VEC_FREE(server->calls);
    free(server->path);
    free(server);
}

size_t grpc_server_count_streams(const struct grpc_server *server)
{
    size_t count = 0;
    FOR_EACH (call, server->calls)
        count += is_stream(*call);
    return count;
}

void grpc_server_broadcast(struct grpc_server *server, const void *message)
{
    /* Flushing can end calls, so it comes after the walk over them. */
    FOR_EACH (call, server->calls) {
        if (is_stream(*call) && (*call)->exchange.outgoing.length > GRPC_LARGEST_BYTES) {
            nghttp2_submit_rst_stream((*call)->peer->link.session, NGHTTP2_FLAG_NONE,
                                      (*call)->stream, NGHTTP2_ENHANCE_YOUR_CALM);
        } else if (is_stream(*call)) {
            exchange_put(&(*call)->exchange, message);
            nghttp2_session_resume_data((*call)->peer->link.session, (*call)->stream);
        }
    }
    FOR_EACH (peer, server->peers)
        link_flush(&(*peer)->link);
}
