#include "net/grpc/link.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <string.h>

enum {
    PREFIX_BYTES = 5, /* a flag for compression, and a length */
    /* The rest waits in the session, which ends a peer that only asks and never reads. */
    MOST_UNSENT_BYTES = 256 * 1024,
    MOST_STREAMS = 16, /* a kubelet keeps one open, and makes one call at a time beside it */
};

static void on_readable(struct bufferevent *socket, void *context)
{
    struct link *link = context;
    struct evbuffer *input = bufferevent_get_input(socket);
    size_t length = evbuffer_get_length(input);
    link->is_reading = true;
    ssize_t used = nghttp2_session_mem_recv(link->session, evbuffer_pullup(input, -1), length);
    link->is_reading = false;
    evbuffer_drain(input, length);
    link_flush(link);
    if (used < 0 || !nghttp2_session_want_read(link->session))
        link->on_end(link);
}

static void on_drained(struct bufferevent *socket, void *link)
{
    (void)socket;
    link_flush(link);
}

static void on_trouble(struct bufferevent *socket, short what, void *context)
{
    (void)socket, (void)what;
    struct link *link = context;
    link->on_end(link);
}

void link_open(struct link *link, struct loop *loop, int fd, bool is_server,
               nghttp2_session_callbacks *callbacks)
{
    /* Some kubelets send a socket's path as the authority, which HTTP does not allow. */
    nghttp2_option *option;
    nghttp2_option_new(&option);
    nghttp2_option_set_no_http_messaging(option, 1);
    (is_server ? nghttp2_session_server_new2
               : nghttp2_session_client_new2)(&link->session, callbacks, link, option);
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(
        link->session, NGHTTP2_FLAG_NONE,
        &(nghttp2_settings_entry){NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS}, 1);

    link->socket = bufferevent_socket_new(loop_base(loop), fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(link->socket, on_readable, on_drained, on_trouble, link);
    bufferevent_enable(link->socket, EV_READ | EV_WRITE);
}

void link_close(struct link *link)
{
    nghttp2_session_del(link->session);
    if (link->socket)
        bufferevent_free(link->socket);
}

void link_flush(struct link *link)
{
    const uint8_t *bytes;
    ssize_t length;
    while (!link->is_reading &&
           evbuffer_get_length(bufferevent_get_output(link->socket)) < MOST_UNSENT_BYTES &&
           (length = nghttp2_session_mem_send(link->session, &bytes)) > 0)
        bufferevent_write(link->socket, bytes, (size_t)length);
}

int link_address(const char *path, struct sockaddr_un *ret, struct error *err)
{
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(ret->sun_path))
        return error_set(err, "%s is too long a path for a socket", path);
    memcpy(ret->sun_path, path, strlen(path));
    return 0;
}

nghttp2_nv link_header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

void exchange_put(struct exchange *exchange, const void *message)
{
    struct buffer *out = &exchange->outgoing;
    size_t length = protobuf_c_message_get_packed_size(message);
    uint32_t wire_length = htonl((uint32_t)length);
    buffer_putc(out, 0);
    buffer_append(out, &wire_length, sizeof(wire_length));
    out->length += protobuf_c_message_pack(message, (uint8_t *)buffer_reserve(out, length));
}

size_t exchange_take(struct exchange *exchange, uint8_t *bytes, size_t length)
{
    struct buffer *out = &exchange->outgoing;
    length = LESSER(length, out->length - exchange->taken);
    memcpy(bytes, buffer_text(out) + exchange->taken, length);
    exchange->taken += length;
    if (exchange->taken == out->length) {
        buffer_free(out);
        exchange->taken = 0;
    }
    return length;
}

bool exchange_receive(struct exchange *exchange, const uint8_t *bytes, size_t length)
{
    bool fits = exchange->incoming.length + length <= GRPC_LARGEST_BYTES;
    if (fits)
        buffer_append(&exchange->incoming, bytes, length);
    return fits;
}

ProtobufCMessage *exchange_unpack(const struct exchange *exchange,
                                  const ProtobufCMessageDescriptor *type)
{
    const struct buffer *in = &exchange->incoming;
    uint32_t wire_length;
    if (in->length < PREFIX_BYTES || in->bytes[0] != 0)
        return NULL;
    memcpy(&wire_length, in->bytes + 1, sizeof(wire_length));
    size_t length = in->length - PREFIX_BYTES;
    return ntohl(wire_length) == length
               ? protobuf_c_message_unpack(type, NULL, length,
                                           (const uint8_t *)in->bytes + PREFIX_BYTES)
               : NULL;
}

void exchange_free(struct exchange *exchange)
{
    buffer_free(&exchange->incoming);
    buffer_free(&exchange->outgoing);
}
